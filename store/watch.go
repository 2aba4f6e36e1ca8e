package store

import (
	"slices"

	"feedweir/store/internal/accounts"
	"feedweir/store/internal/catalog"
	"feedweir/store/internal/changelog"
	"feedweir/store/internal/db"
	"feedweir/store/internal/hosts"
	"feedweir/store/internal/imports"
	"feedweir/store/internal/push"
)

// A Topic is the kind of thing that an Event is about.
type Topic = db.Topic

// The topics of events.
const (
	TopicAll           = db.TopicAll             // events may have been lost, so anything may have changed
	TopicFeed          = catalog.Topic           // readers of the feed with the id Key would now get another answer
	TopicLog           = changelog.Topic         // the change log has grown
	TopicPolls         = hosts.Topic             // a poll is due sooner than before
	TopicChanges       = push.TopicChanges       // a feed has a change for WebSub to act on
	TopicSubscriptions = push.TopicSubscriptions // one of our subscriptions is due sooner than before
	TopicVerifications = push.TopicVerifications // a request to our hub waits to be verified
	TopicDeliveries    = push.TopicDeliveries    // a delivery is due sooner than before
	TopicKeys          = accounts.TopicKeys      // a key was revoked
	TopicImports       = imports.TopicImports    // an import began or finished
)

// An Event is a signal of a commit, on this node or another. Unlike those of the change log, it is not stored.
type Event = db.Signal

// Watch calls watcher for every event until stop is called. The watcher must
// not block or use the store. A writer on this node returns only after its
// events were heard, so a cache that watches is never behind its own node.
func (s *Store) Watch(watcher func(Event)) (stop func()) { return s.db.Watch(watcher) }

// Wakeups returns a channel that has a value after any event of the topics.
// It suits a loop that sleeps until there is work.
func (s *Store) Wakeups(topics ...Topic) (wake <-chan struct{}, stop func()) {
	return s.db.Wakeups(func(event Event) bool { return slices.Contains(topics, event.Topic) })
}
