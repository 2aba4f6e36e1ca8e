package badgerdb

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"feedweir/store/internal/engine"
)

// TestDueCacheOverflow writes more due records than are cached, many of them due together.
func TestDueCacheOverflow(t *testing.T) {
	d := openIn(t, t.TempDir())
	dice := rand.New(rand.NewPCG(1, 2))
	model := map[string]dueEntry{}
	for round := range 300 {
		now := 1 + dice.Uint64N(40)
		limit := 1 + dice.IntN(2*maxCachedDue)
		must(t, d.Update(t.Context(), func(tx engine.Tx) error {
			for range dice.IntN(maxCachedDue) {
				e := dueEntry{1 + dice.Uint64N(40), fmt.Sprint(dice.IntN(4 * maxCachedDue))}
				model[e.key] = e
				must(t, tx.Put(engine.Hosts, engine.Record{Key: e.key, Due: timeOf(e.due)}))
			}
			var got, want []dueEntry
			for _, e := range slices.SortedFunc(maps.Values(model), dueEntry.compare) {
				if e.due <= now && len(want) < limit {
					want = append(want, e)
				}
			}
			records, err := tx.LockDue(engine.Hosts, timeOf(now), limit)
			for _, record := range records {
				got = append(got, dueEntry{microsOf(record.Due), record.Key})
				if round%3 > 0 {
					delete(model, record.Key)
					must(t, tx.Delete(engine.Hosts, record.Key))
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("round %d: got %v, want %v", round, got, want)
			}
			return err
		}))
		var want time.Time
		if len(model) > 0 {
			want = timeOf(slices.MinFunc(slices.Collect(maps.Values(model)), dueEntry.compare).due)
		}
		must(t, d.View(t.Context(), func(r engine.Reader) error {
			got, err := r.NextDue(engine.Hosts)
			if !got.Equal(want) {
				t.Errorf("round %d: the next is due at %v, want %v", round, got, want)
			}
			return err
		}))
	}
}
