package web

import (
	"cmp"

	"feedweir/store/feeds"
	"feedweir/web/internal/mask"
)

// An inEffect is a setting's value, and where that comes from.
type inEffect[T any] struct {
	Value T           `json:"value"`
	From  feeds.Level `json:"from"`
}

// An effectiveView has the settings that a feed may inherit, as it is fetched with them.
type effectiveView struct {
	MinInterval inEffect[interval] `json:"min_interval"`
	MaxInterval inEffect[interval] `json:"max_interval"`
	UserAgent   inEffect[string]   `json:"user_agent"` // empty for our own
	Proxy       inEffect[string]   `json:"proxy"`
	HTTP1       inEffect[bool]     `json:"http1"`
}

func (s *Server) viewEffective(feed *feeds.Feed) effectiveView {
	settings, from := feed.Effective(), feed.Levels()
	least, most := cmp.Or(settings.MinInterval, s.config.MinInterval), cmp.Or(settings.MaxInterval, s.config.MaxInterval)
	if least > most { // the flag's bound gives way
		least = cmp.Or(settings.MinInterval, most)
		most = least
	}
	return effectiveView{
		inEffect[interval]{interval(least), from.MinInterval}, inEffect[interval]{interval(most), from.MaxInterval},
		inEffect[string]{settings.Request.UserAgent, from.UserAgent}, inEffect[string]{mask.URL(settings.Request.Proxy), from.Proxy},
		inEffect[bool]{settings.Request.HTTP1, from.HTTP1},
	}
}
