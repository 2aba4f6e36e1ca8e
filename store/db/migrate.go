package db

import (
	"context"
	"fmt"

	"feedweir/store/internal/engine"
)

const migrations = Table[progress](engine.Meta)

// A Migration visits each record of a table once. It runs while the store is
// in use, so the rest of the code must take records from before and after it.
type Migration struct {
	Name  string // stored, so it never changes
	Table engine.Table
	// Apply may write as much as a change to one feed does. By then the record may be gone.
	Apply func(t *Tx, key string) error
}

type progress struct {
	Next string `cbor:"next,omitempty"` // the first key that is left
	Done bool   `cbor:"done,omitempty"`
}

// Migrate finishes migrations in order. Each batch commits with the progress,
// so it may be killed at any point, or run on many nodes at once.
func (d *DB) Migrate(ctx context.Context, all []Migration) error {
	for _, m := range all {
		for done := false; !done; {
			var err error
			done, err = Commit(ctx, d, m.step)
			if err != nil {
				return fmt.Errorf("migration %q: %w", m.Name, err)
			}
		}
	}
	return nil
}

func (m Migration) step(t *Tx) (done bool, _ error) {
	key := "migration/" + m.Name
	state, err := OrZero(migrations.Lock(t, key))
	if err != nil || state.Done {
		return state.Done, err
	}
	records, err := Records(t, m.Table, engine.Range{From: state.Next, Limit: BatchSize})
	for i := 0; i < len(records) && err == nil; i++ {
		state.Next = After(records[i].Key)
		err = m.Apply(t, records[i].Key)
	}
	if err != nil {
		return false, err
	}
	state.Done = len(records) < BatchSize
	return state.Done, migrations.Put(t, key, state)
}
