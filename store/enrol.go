package store

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"feedweir/store/internal/engine"
)

const (
	addresses = table[string](engine.Addresses) // the feed's id
	census    = table[int](engine.Singles)
	censusKey = "census"

	keptFormerAddresses = 8
)

var (
	// ErrFull means that the store holds Options.MaxFeeds feeds.
	ErrFull = errors.New("the limit on feeds is reached; raise --max-feeds or remove some")
	// ErrDuplicate means that another feed has the same address and credentials.
	ErrDuplicate = errors.New("another feed has this address and these credentials")
)

// An Enrolment asks for a feed to be added.
type Enrolment struct {
	Address  Address
	Settings Settings // of a new feed; an existing one keeps its own
	Kept     bool     // the operator asks, not a reader
	Waiting  bool     // someone waits for the first fetch
}

// withCredentials moves credentials typed into an address to where they are kept.
func (a Address) withCredentials(request Request) Request {
	if a.Username != "" || a.Password != "" {
		request.Username, request.Password = a.Username, a.Password
	}
	return request
}

// Find returns the feed at an address. It finds a private feed only if the
// address holds its credentials.
func (s *Store) Find(ctx context.Context, address Address) (Feed, error) {
	return view(ctx, s, func(r engine.Reader) (Feed, error) {
		id, err := addresses.get(r, addressKey(address.URL, address.withCredentials(Request{})))
		if err != nil {
			return Feed{}, err
		}
		return feeds.get(r, id)
	})
}

// Enrol adds a feed and queues its first fetch, or returns the one that has the address.
func (s *Store) Enrol(ctx context.Context, e Enrolment) (feed Feed, created bool, err error) {
	err = s.update(ctx, func(t *txn) (err error) {
		feed, created, err = s.enrol(t, e)
		return err
	})
	return feed, created, err
}

func (s *Store) enrol(t *txn, e Enrolment) (feed Feed, created bool, err error) {
	e.Settings.Request = e.Address.withCredentials(e.Settings.Request)
	id, err := addresses.lock(t, addressKey(e.Address.URL, e.Settings.Request))
	if errors.Is(err, ErrNotFound) {
		feed = newFeed(t, e)
		return feed, true, s.admit(t, nil, &feed)
	} else if err != nil {
		return feed, false, err
	}
	before, err := t.lockFeed(id)
	if err != nil {
		return feed, false, err
	}
	feed = before
	if e.Kept && before.Stray() {
		// To the operator it is new: strays are only there to remember a failure.
		created, feed.Settings = true, e.Settings
	}
	feed.Kept = feed.Kept || e.Kept
	if e.Waiting {
		feed.expedite(t.now)
	}
	return feed, created, s.admit(t, &before, &feed)
}

func newFeed(t *txn, e Enrolment) Feed {
	feed := Feed{
		ID: strings.ToLower(rand.Text()), URL: e.Address.URL, Added: t.now, Kept: e.Kept, Settings: e.Settings,
		Poll:     PollState{Planned: t.now, Reason: "The feed waits for its first fetch."},
		Audience: Audience{LastRead: t.now},
	}
	if e.Waiting {
		feed.expedite(t.now)
	}
	return feed
}

// admit saves a feed, unless that would take the count past the limit.
func (s *Store) admit(t *txn, before, after *Feed) error {
	if err := t.saveFeed(before, after); err != nil || s.options.MaxFeeds == 0 || counted(after) <= counted(before) {
		return err
	}
	count, err := census.lock(t, censusKey)
	if err == nil && count > s.options.MaxFeeds {
		return ErrFull
	}
	return err
}

// CountFeeds returns how many feeds there are, without strays.
func (s *Store) CountFeeds(ctx context.Context) (int, error) {
	return orZero(census.fetch(ctx, s, censusKey))
}

func counted(f *Feed) int {
	if f == nil || f.Stray() {
		return 0
	}
	return 1
}

func (t *txn) recount(before, after *Feed) error {
	if counted(before) == counted(after) {
		return nil
	}
	count, err := orZero(census.lock(t, censusKey))
	if err != nil {
		return err
	}
	return census.put(t, censusKey, count+counted(after)-counted(before))
}

// Move makes a feed poll another address. The one that it was enrolled at still finds it.
func (f *Feed) Move(to Address) {
	former := slices.Clone(f.Former)
	if len(former) == keptFormerAddresses {
		former = slices.Delete(former, 1, 2) // the first is the one that readers have
	}
	f.Former, f.URL = slices.Concat(former, []string{f.URL}), to.URL
}

// addressKeys returns the keys that find a feed. A move's target is among them
// only if it differs in no more than the scheme and "www.". Otherwise a redirect
// could show a secret address's history to those who ask for a public one, or
// plant entries under someone else's.
func (f *Feed) addressKeys() (keys []string) {
	if f == nil {
		return nil
	}
	resource := func(url string) string {
		_, rest, _ := strings.Cut(url, "://")
		return strings.TrimPrefix(rest, "www.")
	}
	all := slices.Concat(f.Former, []string{f.URL})
	for _, url := range all {
		if resource(url) == resource(all[0]) {
			keys = append(keys, addressKey(url, f.Settings.Request))
		}
	}
	return keys
}

func (t *txn) readdress(before, after *Feed) error {
	sameURL := before != nil && after != nil && before.URL == after.URL
	if sameURL && before.Settings.Request.Identity() == after.Settings.Request.Identity() {
		return nil
	}
	for _, key := range before.addressKeys() {
		owner, err := orZero(addresses.lock(t, key))
		if err == nil && owner == before.ID {
			err = addresses.delete(t, key)
		}
		if err != nil {
			return err
		}
	}
	for i, key := range after.addressKeys() {
		owner, err := orZero(addresses.lock(t, key))
		switch {
		case err != nil:
		case owner == "":
			err = addresses.put(t, key, after.ID)
		case i == 0 && sameURL:
			err = ErrDuplicate
		}
		// A feed that moves to another's address shares it: each keeps its own readers.
		if err != nil {
			return err
		}
	}
	return nil
}
