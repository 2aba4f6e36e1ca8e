package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

var (
	canonicalPath = regexp.MustCompile(`/f/([0a-z2-7][a-z2-7]{25})(?:/original)?/?(?:\?.*)?$`)
	readerPath    = regexp.MustCompile(`^(?:/k/[^/?]+)?/feed([/?].*)?$`)
)

// A target is the feed that a typed address means.
type target struct {
	feedID  string // if it is one of our /f/ addresses
	address feeds.Address
}

// resolve sees through our own addresses, so that feedweir never polls itself.
func (s *Service) resolve(ctx context.Context, typed string) (target, error) {
	address, err := feeds.ParseAddress(typed)
	if err != nil {
		return target{}, err
	}
	return s.unwrap(ctx, address)
}

func (s *Service) unwrap(ctx context.Context, address feeds.Address) (target, error) {
	path, ours := s.ownPath(ctx, address.URL)
	if match := canonicalPath.FindStringSubmatch(address.URL); match != nil {
		// An id that we know is ours under any host name, as nobody else could have made it.
		_, err := s.store.Feeds.Get(ctx, match[1])
		if missing := errors.Is(err, db.ErrNotFound); err != nil && !missing {
			return target{}, err
		} else if !missing || (ours && path == match[0]) {
			if feeds.IsView(match[1]) {
				return target{}, fmt.Errorf("%w: it is a view, not a feed", feeds.ErrBadAddress)
			}
			return target{feedID: match[1]}, nil
		}
	}
	if match := readerPath.FindStringSubmatch(path); ours && match != nil {
		wrapped, err := s.parts.Proxy.AddressOf(match[1])
		if err != nil {
			return target{}, fmt.Errorf("%w: it is an address of this feedweir that names no feed", feeds.ErrBadAddress)
		}
		return s.unwrap(ctx, wrapped)
	}
	return target{address: address}, nil
}

// ownPath returns what follows our base in a normalised address, whatever its scheme.
func (s *Service) ownPath(ctx context.Context, address string) (path string, ours bool) {
	_, address, _ = strings.Cut(address, "://")
	for _, origin := range []string{s.Config.PublicURL, CallerOf(ctx).Origin} {
		if host := feeds.HostOf(origin); host != "" && strings.HasPrefix(address, host+s.Prefix()+"/") {
			return address[len(host+s.Prefix()):], true
		}
	}
	return "", false
}
