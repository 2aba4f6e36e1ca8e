// Package work runs all background work: tasks that are periodic or follow a
// signal, queues of due records, and long jobs that go in batches.
//
// What is left to do is in the store, never here. So every start is a recovery,
// and a failure only needs another try.
package work

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"feedweir/store/db"
)

// defaultRetry is the wait after a failure, unless a Task says otherwise.
const defaultRetry = time.Second

// A Store tells the time and signals commits. Both store.Store and db.DB are one.
type Store interface {
	Now() time.Time
	Watch(func(db.Signal)) (stop func())
}

// A Loop is a Task or a Queue.
type Loop interface {
	run(context.Context, runner)
}

// Run runs loops side by side, and returns once they and their jobs have ended.
func Run(ctx context.Context, store Store, log *slog.Logger, loops ...Loop) {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop.run(ctx, runner{store, log}) })
	}
	running.Wait()
}

type runner struct {
	store Store
	log   *slog.Logger
}

// wakeups returns a channel that has a value after a signal of a topic, or after
// signals may have been lost. Without a topic it never has one.
func (r runner) wakeups(topic db.Topic) (wake chan struct{}, stop func()) {
	wake = make(chan struct{}, 1)
	if topic == "" {
		return wake, func() {}
	}
	return wake, r.store.Watch(func(signal db.Signal) {
		if signal.Topic == topic || signal.Topic == db.TopicAll {
			notify(wake)
		}
	})
}

func notify(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// A failureLog logs the first of a row of failures, and none that comes of stopping.
type failureLog struct {
	log     *slog.Logger
	level   slog.Level
	name    string
	failing bool
}

func (f *failureLog) note(ctx context.Context, err error) {
	if err != nil && !f.failing && ctx.Err() == nil {
		f.log.Log(ctx, f.level, "background work is held up", "work", f.name, "error", err)
	}
	f.failing = err != nil
}

// Sleep waits, and reports whether the context outlasted the wait.
func Sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// A Task calls Do at the start, after each signal of Topic, and Every so long
// after a call has ended. With neither, it ends once Do has succeeded. Calls never
// overlap, and the waits do not depend on the wall clock.
type Task struct {
	Name  string // for the log
	Topic db.Topic
	Every time.Duration
	// WaitFirst leaves out the call at the start.
	WaitFirst bool
	// Retry is the wait after a failure. The default is Every, or without that a second.
	Retry time.Duration
	// Quiet logs failures at the debug level, and not as warnings.
	Quiet bool
	Do    func(context.Context) error
}

func (t Task) run(ctx context.Context, r runner) {
	wake, stop := r.wakeups(t.Topic)
	defer stop()
	failures := failureLog{log: r.log, level: slog.LevelWarn, name: t.Name}
	if t.Quiet {
		failures.level = slog.LevelDebug
	}
	if t.WaitFirst {
		await(ctx, wake, t.Every)
	}
	for ctx.Err() == nil {
		err := t.Do(ctx)
		failures.note(ctx, err)
		switch {
		case err != nil:
			await(ctx, wake, cmp.Or(t.Retry, t.Every, defaultRetry))
		case t.Every == 0 && t.Topic == "":
			return
		default:
			await(ctx, wake, t.Every)
		}
	}
}

// await waits for a wakeup, or for a timeout unless that is zero.
func await(ctx context.Context, wake <-chan struct{}, timeout time.Duration) {
	var timedOut <-chan time.Time
	if timeout > 0 {
		timedOut = time.After(timeout)
	}
	select {
	case <-wake:
	case <-timedOut:
	case <-ctx.Done():
	}
}
