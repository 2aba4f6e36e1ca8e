package store

import (
	"slices"

	"feedweir/store/db"
)

// Watch calls watcher for every event until stop is called. The watcher must
// not block or use the store. A writer on this node returns only after its
// events were heard, so a cache that watches is never behind its own node.
func (s *Store) Watch(watcher func(db.Signal)) (stop func()) { return s.db.Watch(watcher) }

// Wakeups returns a channel that has a value after any event of the topics.
// It suits a loop that sleeps until there is work.
func (s *Store) Wakeups(topics ...db.Topic) (wake <-chan struct{}, stop func()) {
	return s.db.Wakeups(func(event db.Signal) bool { return slices.Contains(topics, event.Topic) })
}
