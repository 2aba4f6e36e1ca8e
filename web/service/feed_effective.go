package service

import (
	"cmp"

	"feedweir/store/feeds"
)

// An InEffect is a setting's value, and where that comes from.
type InEffect[T any] struct {
	Value T           `json:"value"`
	From  feeds.Level `json:"from" enum:"feed,host,default"`
}

// An Effective has the settings that a feed may inherit, as it is fetched with them.
type Effective struct {
	MinInterval InEffect[Interval] `json:"min_interval"`
	MaxInterval InEffect[Interval] `json:"max_interval"`
	UserAgent   InEffect[string]   `json:"user_agent"` // empty for our own
	Proxy       InEffect[string]   `json:"proxy"`
	HTTP1       InEffect[bool]     `json:"http1"`
}

func (s *FeedService) viewEffective(feed *feeds.Feed) Effective {
	settings := feed.Effective()
	from := feed.Levels()
	least := cmp.Or(settings.MinInterval, s.Config.MinInterval)
	most := cmp.Or(settings.MaxInterval, s.Config.MaxInterval)
	if least > most { // the flag's bound gives way
		least = cmp.Or(settings.MinInterval, most)
		most = least
	}
	return Effective{
		InEffect[Interval]{Interval(least), from.MinInterval}, InEffect[Interval]{Interval(most), from.MaxInterval},
		InEffect[string]{settings.Request.UserAgent, from.UserAgent}, InEffect[string]{hideLogin(settings.Request.Proxy), from.Proxy},
		InEffect[bool]{settings.Request.HTTP1, from.HTTP1},
	}
}
