package hosts

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// A Registry has the operations on hosts that are transactions of their own.
type Registry struct{ db *db.DB }

// NewRegistry returns the registry of a database.
func NewRegistry(d *db.DB) *Registry { return &Registry{d} }

// Get returns what is known of a host.
func (g *Registry) Get(ctx context.Context, name string) (Host, error) {
	host, err := hosts.Load(ctx, g.db, name)
	if errors.Is(err, db.ErrDamaged) {
		err = g.change(ctx, name, func(rebuilt *Locked, _ time.Time) { host = rebuilt.Host })
	}
	return host, err
}

// All visits every host in the order of their names.
func (g *Registry) All(ctx context.Context) iter.Seq2[Host, error] {
	return func(yield func(Host, error) bool) {
		for host, err := range hosts.Walk(ctx, g.db, "") {
			if !strings.HasPrefix(host.Name, providerMark) && !yield(host, err) {
				return
			}
		}
	}
}

// NextPollDue returns when Scheduler.Claim will next have work, or zero for never.
func (g *Registry) NextPollDue(ctx context.Context) (time.Time, error) {
	return hosts.NextDue(ctx, g.db)
}

// QueuedAt visits the ids of a host's feeds that have a next poll.
func (g *Registry) QueuedAt(ctx context.Context, host string) iter.Seq2[string, error] {
	return queue.Walk(ctx, g.db, hostPrefix(host))
}

// SetHostGap sets the gap for one host, or with zero returns it to the default.
func (g *Registry) SetHostGap(ctx context.Context, name string, gap time.Duration) error {
	return g.change(ctx, name, func(host *Locked, _ time.Time) {
		host.Gap = gap
		host.Slowdown = 0
		host.Turn = time.Time{}
		host.NextSlot = host.LastRequest.Add(gap)
	})
}

// PauseHost stops requests to a host for a while.
func (g *Registry) PauseHost(ctx context.Context, p Pause, standardGap time.Duration) error {
	return g.db.Update(ctx, func(t *db.Tx) error { return p.Apply(t, standardGap) })
}

func (g *Registry) change(ctx context.Context, name string, change func(*Locked, time.Time)) error {
	return g.db.Update(ctx, func(t *db.Tx) error {
		host, err := Lock(t, name)
		if err == nil {
			change(host, t.Now)
		}
		return err
	})
}

// Sweep deletes the hosts that nothing uses, and counts them. It also rebuilds
// damaged ones, which may have lost their due time.
func Sweep(ctx context.Context, d *db.DB) (deleted int, _ error) {
	g := NewRegistry(d)
	unused := func(h *Host) bool {
		return h.Queued == 0 && h.Gap == 0 && d.Now().Sub(feeds.Later(h.LastRequest, h.PausedUntil)) > 24*time.Hour
	}
	for record, err := range d.Walk(ctx, hosts.Name(), "") {
		var host Host
		if err == nil {
			host, err = db.OrZero(g.Get(ctx, record.Key))
		}
		if err == nil && unused(&host) {
			deleted++
			err = d.Update(ctx, func(t *db.Tx) error {
				host, err := db.OrZero(hosts.Lock(t, record.Key))
				if err != nil || !unused(&host) {
					return err
				}
				return hosts.Delete(t, record.Key)
			})
		}
		if err != nil {
			return deleted, err
		}
	}
	return deleted, nil
}
