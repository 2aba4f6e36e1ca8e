package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	follows = db.Table[Follow](engine.Grants) // "follow/", the key's id and the name

	maxNameLength = 200
	// maxNames bounds one key's follows of one feed, which each of its events lists.
	maxNames = 100
)

func followKey(keyID, name string) string { return "follow/" + keyID + "/" + name }

// Why a follow is refused.
var (
	ErrBadName      = fmt.Errorf("a follow's name must be 1 to %d bytes of text, with no control characters", maxNameLength)
	ErrTooManyNames = fmt.Errorf("this key follows that feed under %d names already, which is the most", maxNames)
)

// A Follow is a key's subscription to a feed, under a name of its own.
type Follow struct {
	Name    string    `cbor:"name"`
	URL     string    `cbor:"url"` // as the key supplied it, without credentials
	Added   time.Time `cbor:"added"`
	GrantID string    `cbor:"feed"`
}

// A FollowState is how a follow's feed does. The values are shown.
type FollowState string

// The states of a follow.
const (
	FollowPending FollowState = "pending" // not fetched yet
	FollowReady   FollowState = "ready"
	FollowFailing FollowState = "failing"
	FollowGone    FollowState = "gone"
	FollowEnded   FollowState = "ended" // the operator removed the feed, or made it private
)

// A FollowStatus is all that a key may be told of a follow, except for GrantID.
type FollowStatus struct {
	Follow
	State   FollowState
	Address string // what follows /f/ in the key's address; empty once it has ended
	Title   string // the publisher's
	Problem string // why the feed is failing
}

// CheckName refuses a text that cannot name a follow.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameLength || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ErrBadName
	}
	return nil
}

// PutFollow makes a key follow a feed under a name, in place of any other that had the name. To repeat it changes nothing.
func (g *Grants) PutFollow(ctx context.Context, keyID, name string, address feeds.Address) (_ FollowStatus, created bool, _ error) {
	if err := CheckName(name); err != nil {
		return FollowStatus{}, false, err
	}
	key, err := g.keyWith(ctx, keyID, accounts.ScopeFollow)
	if err != nil {
		return FollowStatus{}, false, err
	}
	_, err = g.grant(ctx, &key, catalog.Enrolment{Address: address}, func(t *db.Tx, feed *feeds.Feed, grant *Grant) error {
		old, err := db.OrNil(follows.Get(t, followKey(keyID, name)))
		if err != nil {
			return err
		}
		created = old == nil
		follow := Follow{Name: name, URL: address.URL, Added: t.Now, GrantID: grant.GrantID}
		if old != nil && old.GrantID == grant.GrantID {
			follow.Added = old.Added
		} else if old != nil {
			if err := g.dropName(t, keyID, old); err != nil {
				return err
			}
		}
		if err := follows.Put(t, followKey(keyID, name), follow); err != nil {
			return err
		}
		place, known := slices.BinarySearch(grant.Follows, name)
		if known {
			return nil
		}
		if len(grant.Follows) == maxNames {
			return ErrTooManyNames
		}
		grant.Follows = slices.Insert(grant.Follows, place, name)
		return reportKnownFeed(t, feed, keyID, name)
	})
	if err != nil {
		return FollowStatus{}, false, err
	}
	status, err := g.Follow(ctx, keyID, name)
	return status, created, err
}

// FirstFetch returns the event that reports a feed's first fetch, if that has ended.
func FirstFetch(feed *feeds.Feed) (event changelog.Event, ended bool) {
	event.First = true
	switch failure := feed.Poll.Failure; {
	case feed.HasCopy() && !feed.Poll.Gone:
		event.Type = changelog.FeedReady
		event.Health = &changelog.Health{Message: "The feed is ready."}
	case failure != nil:
		event.Type = changelog.FeedFailing
		event.Health = &changelog.Health{Message: "The first fetch failed: " + feeds.HostsOnly(failure.Message), Cause: failure.Cause}
	default:
		return event, false
	}
	return event, true
}

// reportKnownFeed tells a new follow of a feed that was fetched before, just as if that had been for it.
func reportKnownFeed(t *db.Tx, feed *feeds.Feed, keyID, name string) error {
	event, ended := FirstFetch(feed)
	if !ended {
		return nil
	}
	event.Key = keyID
	event.Follow = name
	return changelog.Append(t, feed, event)
}

// dropName takes a follow out of its grant.
func (g *Grants) dropName(t *db.Tx, keyID string, follow *Follow) error {
	grant, err := db.OrNil(grants.Get(t, grantKey(follow.GrantID, keyID)))
	if grant == nil {
		return err
	}
	grant.Follows = slices.DeleteFunc(grant.Follows, func(name string) bool { return name == follow.Name })
	return g.saveGrant(t, grant)
}

// DeleteFollow ends a follow.
func (g *Grants) DeleteFollow(ctx context.Context, keyID, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	return g.db.Update(engine.Reclaiming(ctx), func(t *db.Tx) error {
		if _, err := lockKey(t, keyID); err != nil {
			return err
		}
		follow, err := follows.Get(t, followKey(keyID, name))
		if err != nil {
			return err
		}
		return errors.Join(follows.Delete(t, followKey(keyID, name)), g.dropName(t, keyID, &follow))
	})
}

// Follow returns one of a key's follows.
func (g *Grants) Follow(ctx context.Context, keyID, name string) (FollowStatus, error) {
	if err := CheckName(name); err != nil {
		return FollowStatus{}, err
	}
	key, err := OrRevoked(g.accounts.Key(ctx, keyID))
	if err != nil {
		return FollowStatus{}, err
	}
	return db.View(ctx, g.db, func(r db.Reader) (FollowStatus, error) {
		follow, err := follows.Get(r, followKey(keyID, name))
		if err != nil {
			return FollowStatus{}, err
		}
		return statusOf(r, &key, follow)
	})
}

// Follows returns up to limit of a key's follows whose names come after one, in order.
func (g *Grants) Follows(ctx context.Context, keyID, after string, limit int) ([]FollowStatus, error) {
	key, err := OrRevoked(g.accounts.Key(ctx, keyID))
	if err != nil {
		return nil, err
	}
	return db.View(ctx, g.db, func(r db.Reader) ([]FollowStatus, error) {
		var page []FollowStatus
		span := engine.Range{Prefix: followKey(keyID, ""), From: db.After(followKey(keyID, after)), Limit: limit}
		for row, err := range follows.Scan(r, span) {
			if err != nil {
				return nil, err
			}
			status, err := statusOf(r, &key, row.Value)
			if err != nil {
				return nil, err
			}
			page = append(page, status)
		}
		return page, nil
	})
}

func statusOf(r db.Reader, key *accounts.Key, follow Follow) (FollowStatus, error) {
	status := FollowStatus{Follow: follow, State: FollowEnded}
	feed, err := grantedFeed(r, follow.GrantID)
	if feed == nil || feed.ClosedToKeys() {
		return status, err
	}
	status.Address = Address(key, feed.GrantID())
	status.Title = feed.Edition.Title
	poll := feed.Poll
	if feed.IsMerged() {
		survivor, err := db.OrZero(catalog.Get(r, feed.Follows.ID))
		if err != nil {
			return status, err
		}
		poll = survivor.Poll
	}
	switch {
	case poll.Gone:
		status.State = FollowGone
	case poll.Failure != nil:
		status.State = FollowFailing
		status.Problem = feeds.HostsOnly(poll.Failure.Message)
	case feed.HasCopy():
		status.State = FollowReady
	default:
		status.State = FollowPending
	}
	return status, nil
}
