package feeds

import (
	"cmp"
	"time"
)

// HostSettings are what the feeds of a host inherit, where they have no value of their own.
type HostSettings struct {
	UserAgent   string        `cbor:"user_agent,omitempty"`
	Proxy       string        `cbor:"proxy,omitempty"`
	HTTP1       bool          `cbor:"http1,omitempty"`
	FullText    bool          `cbor:"full_text,omitempty"`
	MinInterval time.Duration `cbor:"min,omitempty"`
	MaxInterval time.Duration `cbor:"max,omitempty"`
}

// Effective returns the feed's settings laid over its host's. Zero values are left to the flags.
func (f *Feed) Effective() Settings {
	s, host := f.Settings, f.Inherited
	s.Request.UserAgent = cmp.Or(s.Request.UserAgent, host.UserAgent)
	s.Request.Proxy = cmp.Or(s.Request.Proxy, host.Proxy)
	s.FullText = s.FullText || host.FullText
	s.Request.HTTP1 = s.Request.HTTP1 || host.HTTP1
	s.MinInterval, s.MaxInterval = cmp.Or(s.MinInterval, host.MinInterval), cmp.Or(s.MaxInterval, host.MaxInterval)
	if s.MaxInterval > 0 && s.MinInterval > s.MaxInterval {
		own := cmp.Or(f.Settings.MinInterval, f.Settings.MaxInterval) // the inherited bound gives way
		s.MinInterval, s.MaxInterval = own, own
	}
	return s
}

// A Level is where a setting's value comes from. The values are shown.
type Level string

// The levels, the strongest first.
const (
	LevelFeed    Level = "feed"
	LevelHost    Level = "host"
	LevelDefault Level = "default"
)

// Levels has the level of each setting that can be inherited.
type Levels struct{ UserAgent, Proxy, HTTP1, MinInterval, MaxInterval Level }

// Levels says where the values of Effective come from.
func (f *Feed) Levels() Levels {
	own, host := &f.Settings, &f.Inherited
	return Levels{
		levelOf(own.Request.UserAgent, host.UserAgent), levelOf(own.Request.Proxy, host.Proxy), levelOf(own.Request.HTTP1, host.HTTP1),
		levelOf(own.MinInterval, host.MinInterval), levelOf(own.MaxInterval, host.MaxInterval),
	}
}

func levelOf[T comparable](own, inherited T) Level {
	var unset T
	switch {
	case own != unset:
		return LevelFeed
	case inherited != unset:
		return LevelHost
	default:
		return LevelDefault
	}
}
