package work

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"feedweir/store/db"
)

// A rig is a Store for one loop, which records when things happened.
type rig struct {
	began   time.Time
	log     bytes.Buffer
	mu      sync.Mutex
	watcher func(db.Signal)
	seconds []float64
}

func (*rig) Now() time.Time { return time.Now() }

func (r *rig) Watch(watcher func(db.Signal)) func() {
	r.watcher = watcher
	return func() {}
}

func (r *rig) mark() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seconds = append(r.seconds, time.Since(r.began).Round(time.Second/2).Seconds())
	return len(r.seconds)
}

// play runs a loop for a minute, and sends each signal ten seconds after the last.
func (r *rig) play(t *testing.T, loop Loop, signals ...db.Topic) {
	r.began = time.Now()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute-time.Second)
	defer cancel()
	go func() {
		for _, topic := range signals {
			time.Sleep(10 * time.Second)
			synctest.Wait()
			r.watcher(db.Signal{Topic: topic})
		}
	}()
	Run(ctx, r, slog.New(slog.NewTextHandler(&r.log, nil)), loop)
}

func TestTask(t *testing.T) {
	for name, c := range map[string]struct {
		task     Task
		failures int
		signals  []db.Topic
		want     []float64
		warnings int
	}{
		"once":      {Task{}, 2, nil, []float64{0, 1, 2}, 1},
		"periodic":  {Task{Every: 20 * time.Second}, 0, nil, []float64{0, 20, 40}, 0},
		"waits":     {Task{Every: 20 * time.Second, WaitFirst: true, Quiet: true}, 1, nil, []float64{20, 40}, 0},
		"retries":   {Task{Every: 40 * time.Second, Retry: 5 * time.Second}, 1, nil, []float64{0, 5, 45}, 1},
		"signalled": {Task{Topic: "a"}, 0, []db.Topic{"a", "b", db.TopicAll}, []float64{0, 10, 30}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var r rig
				c.task.Do = func(context.Context) error {
					if r.mark() <= c.failures {
						return errors.New("no")
					}
					return nil
				}
				r.play(t, c.task, c.signals...)
				if !slices.Equal(r.seconds, c.want) || strings.Count(r.log.String(), "WARN") != c.warnings {
					t.Errorf("called at %v, want %v; logged %q", r.seconds, c.want, &r.log)
				}
			})
		})
	}
}

func TestQueueKeepsToItsWidthAndRenewsSlowJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r rig
		left := []time.Duration{time.Second, 8 * time.Second, time.Second}
		due := time.Now().Add(7 * time.Second)
		var renewed []time.Duration
		r.play(t, Queue[time.Duration]{
			Width: 2,
			NextDue: func(context.Context) (time.Time, error) {
				if len(left) == 0 {
					return time.Time{}, nil
				}
				return due, nil
			},
			Claim: func(_ context.Context, limit int) ([]time.Duration, error) {
				jobs := left[:min(limit, len(left))]
				left = left[len(jobs):]
				return jobs, nil
			},
			Do: func(_ context.Context, length time.Duration) {
				r.mark()
				time.Sleep(length - time.Millisecond)
			},
			Renew: func(_ context.Context, slow []time.Duration) error {
				renewed = append(renewed, slow...)
				return nil
			},
		})
		if !slices.Equal(r.seconds, []float64{7, 7, 8}) || !slices.Equal(renewed, []time.Duration{8 * time.Second, 8 * time.Second}) {
			t.Errorf("started at %v, and renewed %v", r.seconds, renewed)
		}
	})
}

func TestBatchesStopWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	steps := 0
	err := Batches(ctx, func(context.Context) (bool, error) {
		steps++
		if steps == 3 {
			cancel()
		}
		return false, nil
	})
	if steps != 3 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d steps, %v", steps, err)
	}
}
