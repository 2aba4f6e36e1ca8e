package changelog

import (
	"cmp"
	"context"
	"time"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

const (
	marks = db.Table[uint64](engine.Meta)
	// prunedKey holds the number of the last record that has expired.
	prunedKey = "log/pruned"
	// Format version 2 numbered records from 1 without gaps, all below denseNumbers, and left no mark.
	denseNumbers = 1 << 32
)

// checkKept fails if a record has expired between a cursor and the next one that is there.
func checkKept(r db.Reader, from Cursor, next uint64) error {
	if from == (Cursor{}) {
		return nil
	}
	pruned, err := db.OrZero(marks.Get(r, prunedKey))
	if err == nil && (from.record <= pruned || next < denseNumbers) {
		return ErrCursorExpired
	}
	return err
}

// Prune deletes the records that are past the retention, oldest first, and counts them.
func Prune(ctx context.Context, d *db.DB, retention time.Duration) (total int, _ error) {
	last, err := lastExpired(ctx, d, retention)
	if err != nil || last == "" {
		return 0, err
	}
	for span := (engine.Range{Limit: engine.MaxWrites - 1}); span.From <= last; {
		deleted, err := db.Commit(ctx, d, func(t *db.Tx) ([]engine.Record, error) { return deleteThrough(t, span, last) })
		if err != nil || len(deleted) == 0 {
			return total, err
		}
		total += len(deleted)
		span.From = db.After(deleted[len(deleted)-1].Key)
	}
	return total, nil
}

// lastExpired returns the key up to which records may go, or "". One that is
// damaged, or was stamped by a wrong clock, goes with the next that has expired.
// The newest always stays, as the next number follows from it.
func lastExpired(ctx context.Context, d *db.DB, retention time.Duration) (string, error) {
	cutoff := d.Cutoff(retention)
	return db.View(ctx, d, func(r db.Reader) (last string, _ error) {
		previous, expired := "", ""
		for row, err := range records.Scan(r, engine.Range{}) {
			if err != nil {
				return "", err
			}
			last = expired
			switch stamp := cmp.Or(row.Value.Steady, row.Value.At); {
			case d.Unset(stamp) || stamp.After(d.Now()):
			case stamp.After(cutoff):
				return last, nil
			default:
				last = previous
				expired = row.Key
			}
			previous = row.Key
		}
		return last, nil
	})
}

func deleteThrough(t *db.Tx, span engine.Range, last string) (deleted []engine.Record, _ error) {
	oldest, err := db.Records(t, records.Name(), span)
	if err != nil {
		return nil, err
	}
	for _, record := range oldest {
		if record.Key > last {
			break
		}
		if err := records.Delete(t, record.Key); err != nil {
			return nil, err
		}
		deleted = append(deleted, record)
	}
	if len(deleted) == 0 {
		return nil, nil
	}
	return deleted, marks.Put(t, prunedKey, engine.KeyNumber(deleted[len(deleted)-1].Key))
}
