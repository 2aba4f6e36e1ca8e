package db

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"feedweir/store/internal/engine"
)

const leases = Table[jobLease](engine.Meta)

// Lease is how long claimed work stays claimed unless the claim is extended.
const Lease = 10 * time.Second

// ErrBusy means that the job is running already, on this node or another.
var ErrBusy = errors.New("it is running already")

type jobLease struct {
	Holder string    `cbor:"holder"`
	Until  time.Time `cbor:"until"`
}

// Exclusive takes the sole right to run a job. The context ends if that is lost.
func (d *DB) Exclusive(ctx context.Context, job string) (_ context.Context, release func(), err error) {
	if _, running := d.jobs.LoadOrStore(job, true); running {
		return nil, nil, ErrBusy
	}
	if !d.Engine.Shared() {
		// A stored lease would outlive a kill, and hold the next process up for nothing.
		return ctx, func() { d.jobs.Delete(job) }, nil
	}
	holder := rand.Text()
	if err := d.holdLease(ctx, job, holder, Lease); err != nil {
		d.jobs.Delete(job)
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(Lease / 3):
				if err := d.holdLease(ctx, job, holder, Lease); err != nil {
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
		_ = d.holdLease(brief, job, holder, 0) // failing that, it runs out
		d.jobs.Delete(job)
	}, nil
}

func (d *DB) holdLease(ctx context.Context, job, holder string, length time.Duration) error {
	return d.Update(ctx, func(t *Tx) error {
		lease, err := OrZero(leases.Lock(t, "lease/"+job))
		if err != nil {
			return err
		}
		if lease.Holder != holder && BringBack(lease.Until, t.Now, 2*Lease).After(t.Now) {
			return ErrBusy
		}
		return leases.Put(t, "lease/"+job, jobLease{holder, t.Now.Add(length)})
	})
}
