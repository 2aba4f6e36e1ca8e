package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"feedweir/store/internal/engine"
)

const (
	leases = table[jobLease](engine.Singles)
	notes  = table[string](engine.Singles)
)

// ErrBusy means that the job is running already, on this node or another.
var ErrBusy = errors.New("it is running already")

type jobLease struct {
	Holder string    `cbor:"holder"`
	Until  time.Time `cbor:"until"`
}

// exclusive takes the sole right to run a job. The context ends if that is lost.
func (s *Store) exclusive(ctx context.Context, job string) (_ context.Context, release func(), err error) {
	if _, running := s.jobs.LoadOrStore(job, true); running {
		return nil, nil, ErrBusy
	}
	if !s.Shared() {
		// A stored lease would outlive a kill, and hold the next process up for nothing.
		return ctx, func() { s.jobs.Delete(job) }, nil
	}
	holder := rand.Text()
	if err := s.holdLease(ctx, job, holder, Lease); err != nil {
		s.jobs.Delete(job)
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(Lease / 3):
				if err := s.holdLease(ctx, job, holder, Lease); err != nil {
					cancel(err)
				}
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		renewing.Wait()
		brief, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer stop()
		_ = s.holdLease(brief, job, holder, 0) // failing that, it runs out
		s.jobs.Delete(job)
	}, nil
}

func (s *Store) holdLease(ctx context.Context, job, holder string, length time.Duration) error {
	return s.update(ctx, func(t *txn) error {
		lease, err := orZero(leases.lock(t, "lease/"+job))
		if err != nil {
			return err
		}
		if lease.Holder != holder && lease.Until.After(t.now) {
			return ErrBusy
		}
		return leases.put(t, "lease/"+job, jobLease{holder, t.now.Add(length)})
	})
}

// Note returns the text kept under a name, or "" if there is none.
func (s *Store) Note(ctx context.Context, name string) (string, error) {
	return orZero(notes.fetch(ctx, s, "note/"+name))
}

// SetNote keeps a short text under a name.
func (s *Store) SetNote(ctx context.Context, name, text string) error {
	return s.update(ctx, func(t *txn) error { return notes.put(t, "note/"+name, text) })
}
