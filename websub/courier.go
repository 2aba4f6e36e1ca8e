package websub

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"time"

	"feedweir/store"
	"feedweir/store/db"
	"feedweir/store/push"
)

// A courier is what it takes to do the store's due requests: a guarded client, and a count of what is under way.
type courier struct {
	store    *store.Store
	client   Client
	log      *slog.Logger
	underway *underway
}

func newCourier(s *store.Store, client Client, log *slog.Logger) courier {
	return courier{s, client, log, newUnderway()}
}

// keepClaims renews the claims of slow deliveries.
func (c *courier) keepClaims(ctx context.Context, extend func(context.Context, []push.Ticket) error) {
	const every = db.Lease / 4
	for {
		select {
		case <-time.After(every):
			c.complain(ctx, "could not extend deliveries", extend(ctx, c.underway.olderThan(every)))
		case <-ctx.Done():
			return
		}
	}
}

// complain logs a failure of our own, unless it only comes of stopping.
func (c *courier) complain(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		c.log.Error(message, "error", err)
	}
}

// A backOff is a wait that doubles with each failure, from first up to longest.
type backOff struct{ first, longest time.Duration }

// after returns the wait that follows so many earlier ones, with up to a tenth of jitter.
func (b backOff) after(waits int) time.Duration {
	wait := b.first
	for ; waits > 0 && wait < b.longest; waits-- {
		wait *= 2
	}
	wait = min(wait, b.longest)
	return wait + rand.N(wait/10)
}
