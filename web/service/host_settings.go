package service

import (
	"context"
	"time"

	"feedweir/store/feeds"
)

const maxHostGap = time.Hour

// HostSettings are a host's gap, and what its feeds inherit. A change is written over it.
type HostSettings struct {
	Gap         Interval `json:"gap" form:"gap"`
	MinInterval Interval `json:"min_interval" form:"min_interval"`
	MaxInterval Interval `json:"max_interval" form:"max_interval"`
	UserAgent   string   `json:"user_agent" form:"user_agent"`
	Proxy       string   `json:"proxy" form:"proxy"`
	HTTP1       bool     `json:"http1" form:"http1"`
	FullText    bool     `json:"full_text" form:"full_text" doc:"Fetch the article of each new entry of its feeds."`
}

func viewHostSettings(gap time.Duration, s feeds.HostSettings) HostSettings {
	return HostSettings{Interval(gap), Interval(s.MinInterval), Interval(s.MaxInterval), s.UserAgent, hideLogin(s.Proxy), s.HTTP1, s.FullText}
}

// Inheritable reports whether the host has any setting for its feeds.
func (v HostSettings) Inheritable() bool { return v != HostSettings{Gap: v.Gap} }

// ApplyHostSettings is the inverse of viewHostSettings.
func (s *HostService) ApplyHostSettings(v HostSettings, settings *feeds.HostSettings) error {
	proxy, err := unmaskProxy(v.Proxy, settings.Proxy)
	if err != nil {
		return err
	} else if time.Duration(v.Gap) > maxHostGap {
		return Invalid("a host's gap may be at most an hour")
	}
	*settings = feeds.HostSettings{
		MinInterval: time.Duration(v.MinInterval), MaxInterval: time.Duration(v.MaxInterval), UserAgent: v.UserAgent, Proxy: proxy, HTTP1: v.HTTP1,
		FullText: v.FullText,
	}
	if err := s.parts.Poller.CheckHostSettings(*settings); err != nil {
		return Invalid("%s", err)
	}
	return nil
}

// Configure also takes a host with no feed yet, so that it can be set up before an import.
// It leaves the gap alone unless that was named, as setting it also ends a slowdown.
func (s *HostService) Configure(ctx context.Context, name string, gapNamed bool, change func(*HostSettings, feeds.HostSettings) error) error {
	host, err := s.Get(ctx, name)
	if err != nil {
		return err
	}
	var view HostSettings
	_, err = s.parts.Poller.ConfigureHost(ctx, name, func(settings *feeds.HostSettings) error {
		view = viewHostSettings(time.Duration(host.Gap), *settings)
		if err := change(&view, *settings); err != nil {
			return err
		}
		return s.ApplyHostSettings(view, settings)
	})
	if err != nil || (!gapNamed && view.Gap == host.Gap) {
		return err
	}
	return s.store.Hosts.SetHostGap(ctx, name, time.Duration(view.Gap))
}
