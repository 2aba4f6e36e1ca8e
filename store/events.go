package store

import "feedweir/store/internal/engine"

// A Topic is the kind of thing that an Event is about.
type Topic string

const (
	// TopicAll says that events may have been lost, so anything may have changed.
	TopicAll Topic = ""
	// TopicFeed says that readers of the feed with the id Key would now get another answer.
	TopicFeed = Topic(engine.Feeds)
	// TopicPolls says that a poll is due sooner than before.
	TopicPolls = Topic(engine.Hosts)
	// TopicChanges says that a feed has a change for WebSub to act on.
	TopicChanges = Topic(engine.Changes)
)

// An Event tells of a commit, on this node or another.
type Event struct {
	Topic Topic
	Key   string
}

// Watch calls watcher for every event until stop is called. The watcher must
// not block or use the store. A writer on this node returns only after its
// events were heard, so a cache that watches is never behind its own node.
func (s *Store) Watch(watcher func(Event)) (stop func()) {
	s.watchMu.Lock()
	defer s.watchMu.Unlock()
	s.watchers[&watcher] = struct{}{}
	return func() {
		s.watchMu.Lock()
		defer s.watchMu.Unlock()
		delete(s.watchers, &watcher)
	}
}

// Wakeups returns a channel that has a value after any event of the topics.
// It suits a loop that sleeps until there is work.
func (s *Store) Wakeups(topics ...Topic) (wake <-chan struct{}, stop func()) {
	wanted := map[Topic]bool{TopicAll: true}
	for _, topic := range topics {
		wanted[topic] = true
	}
	channel := make(chan struct{}, 1)
	return channel, s.Watch(func(event Event) {
		if wanted[event.Topic] {
			select {
			case channel <- struct{}{}:
			default:
			}
		}
	})
}

func (s *Store) broadcast(signal engine.Signal) {
	s.watchMu.RLock()
	defer s.watchMu.RUnlock()
	for watcher := range s.watchers {
		(*watcher)(Event{Topic(signal.Table), signal.Key})
	}
}

func (t *txn) announce(topic Topic, key string) {
	t.Signal(engine.Signal{Table: engine.Table(topic), Key: key})
}
