package service

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/feeds"
)

var (
	canonicalPath = regexp.MustCompile(`/f/([0a-z2-7][a-z2-7]{25})(?:/original)?/?(?:\?.*)?$`)
	// proxyPath also matches keys' addresses.
	proxyPath  = regexp.MustCompile(`/f/([a-z0-9]{26}|[a-z0-9]{40})(?:/original)?/*(?:\?.*)?$`)
	readerPath = regexp.MustCompile(`^(?:/k/[^/?]+)?/feed([/?].*)?$`)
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
	switch id, err := s.idAt(ctx, address.URL); {
	case err != nil:
		return target{}, err
	case feeds.IsView(id):
		return target{}, fmt.Errorf("%w: it is a view, not a feed", feeds.ErrBadAddress)
	case id != "":
		return target{feedID: id}, nil
	}
	path, ours := s.ownPath(ctx, address.URL)
	if match := readerPath.FindStringSubmatch(path); ours && match != nil {
		wrapped, err := s.parts.Proxy.AddressOf(match[1])
		if err != nil {
			return target{}, fmt.Errorf("%w: it is an address of this feedweir that names no feed", feeds.ErrBadAddress)
		}
		return s.unwrap(ctx, wrapped)
	}
	return target{address: address}, nil
}

// idAt returns the id behind one of our /f/ addresses, or "" if a URL is none. If the address has ended, no feed has that id.
func (s *Service) idAt(ctx context.Context, address string) (string, error) {
	match := proxyPath.FindStringSubmatch(address)
	if match == nil {
		return "", nil
	}
	// An address that we know is ours under any host name, as nobody else could have made it.
	id, err := s.idOf(ctx, match[1])
	if !errors.Is(err, db.ErrNotFound) {
		return id, err
	}
	if path, ours := s.ownPath(ctx, address); ours && path == match[0] {
		return match[1], nil
	}
	return "", nil
}

// idOf returns the id of the feed or view that has an id, an operator's address or a key's.
func (s *Service) idOf(ctx context.Context, name string) (string, error) {
	if !access.IsAddress(name) {
		return "", db.ErrNotFound
	}
	if len(name) == access.KeyAddressLength {
		pass, err := s.store.Access.Resolve(ctx, name)
		return pass.Feed.ID, err
	}
	feed, err := s.store.Feeds.Named(ctx, name)
	return feed.ID, err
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
