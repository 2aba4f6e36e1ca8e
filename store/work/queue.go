package work

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"feedweir/store/db"
)

const (
	// Signals wake a queue. longestSleep only covers lost ones, and a clock that is set.
	longestSleep = 5 * time.Second
	// fullWait follows a pass that had no room, and heldWait one whose due records another node held.
	fullWait = 10 * time.Millisecond
	heldWait = 2 * time.Millisecond
	// renewEvery lets two renewals fail before a claim lapses.
	renewEvery = db.Lease / 4
)

// A Queue claims records as they come due, and does each job in a goroutine of its own.
type Queue[Job any] struct {
	Name  string   // for the log
	Topic db.Topic // says that work is due sooner
	Width int      // the most jobs under way
	// NextDue returns when Claim will next have work, or zero for never.
	NextDue func(context.Context) (time.Time, error)
	// Claim may return jobs along with an error.
	Claim func(ctx context.Context, limit int) ([]Job, error)
	Do    func(context.Context, Job)
	// Renew, if set, extends the claims of slow jobs by db.Lease. Do is running meanwhile.
	Renew func(context.Context, []Job) error
}

// Due returns a queue whose work is all done by pass, which is called while nextDue has passed.
func Due(name string, topic db.Topic, nextDue func(context.Context) (time.Time, error), pass func(context.Context) error) Queue[struct{}] {
	return Queue[struct{}]{
		Name: name, Topic: topic, Width: 1, NextDue: nextDue,
		Claim: func(ctx context.Context, _ int) ([]struct{}, error) { return nil, pass(ctx) },
	}
}

func (q Queue[Job]) run(ctx context.Context, r runner) {
	wake, stop := r.wakeups(q.Topic)
	defer stop()
	jobs := &underway[Job]{started: map[*Job]time.Time{}}
	defer jobs.goroutines.Wait()
	if q.Renew != nil {
		renewal := Task{Name: "claims of " + q.Name, Every: renewEvery, WaitFirst: true, Do: func(ctx context.Context) error {
			return q.Renew(ctx, jobs.olderThan(renewEvery))
		}}
		jobs.goroutines.Go(func() { renewal.run(ctx, r) })
	}

	failures := failureLog{log: r.log, level: slog.LevelError, name: q.Name}
	for ctx.Err() == nil {
		wait, err := q.pass(ctx, r.store, jobs)
		failures.note(ctx, err)
		if err != nil {
			wait = defaultRetry
		}
		if wait > 0 {
			await(ctx, wake, wait)
		}
	}
}

// pass starts one batch of due jobs, and returns how long to sleep.
func (q Queue[Job]) pass(ctx context.Context, store Store, jobs *underway[Job]) (time.Duration, error) {
	due, err := q.NextDue(ctx)
	if err != nil || due.IsZero() {
		return longestSleep, err
	}
	if wait := due.Sub(store.Now()); wait > 0 {
		return min(wait, longestSleep), nil
	}
	room := q.Width - jobs.count()
	if room == 0 {
		return fullWait, nil
	}
	claimed, err := q.Claim(ctx, room)
	for _, job := range claimed {
		jobs.start(ctx, job, q.Do)
	}
	if len(claimed) == 0 {
		return heldWait, err
	}
	return 0, err
}

// underway holds the jobs that a queue is doing.
type underway[Job any] struct {
	goroutines sync.WaitGroup
	mu         sync.Mutex
	started    map[*Job]time.Time
}

func (u *underway[Job]) start(ctx context.Context, job Job, do func(context.Context, Job)) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.started[&job] = time.Now()
	u.goroutines.Go(func() {
		do(ctx, job)
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.started, &job)
	})
}

func (u *underway[Job]) count() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.started)
}

func (u *underway[Job]) olderThan(age time.Duration) []Job {
	u.mu.Lock()
	defer u.mu.Unlock()
	var slow []Job
	for job, started := range u.started {
		if time.Since(started) >= age {
			slow = append(slow, *job)
		}
	}
	return slow
}
