package db

import (
	"sync"

	"feedweir/store/internal/engine"
)

// A Topic is the kind of thing that a Signal is about.
type Topic string

// TopicAll says that signals may have been lost, so anything may have changed.
const TopicAll Topic = ""

// A Signal tells of a commit, on this node or another. It is not stored.
type Signal struct {
	Topic Topic
	Key   string
}

// Signal tells every node's watchers, if the transaction commits.
func (t *Tx) Signal(topic Topic, key string) {
	t.tx.Signal(engine.Signal{Table: engine.Table(topic), Key: key})
}

// SignalHere tells this node's watchers of something that is not stored.
func (d *DB) SignalHere(topic Topic) { d.watchers.broadcast(engine.Signal{Table: engine.Table(topic)}) }

type watchers struct {
	mu  sync.RWMutex
	all map[*func(Signal)]struct{}
}

func (w *watchers) broadcast(signal engine.Signal) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for watcher := range w.all {
		(*watcher)(Signal{Topic(signal.Table), signal.Key})
	}
}

// Watch calls watcher for every signal until stop is called.
func (d *DB) Watch(watcher func(Signal)) (stop func()) {
	w := &d.watchers
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all == nil {
		w.all = map[*func(Signal)]struct{}{}
	}
	w.all[&watcher] = struct{}{}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.all, &watcher)
	}
}

// Wakeups returns a channel that has a value after any wanted signal, or one of TopicAll.
func (d *DB) Wakeups(wanted func(Signal) bool) (wake <-chan struct{}, stop func()) {
	channel := make(chan struct{}, 1)
	return channel, d.Watch(func(signal Signal) {
		if signal.Topic == TopicAll || wanted(signal) {
			select {
			case channel <- struct{}{}:
			default:
			}
		}
	})
}
