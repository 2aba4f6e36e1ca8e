package enginetest

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/internal/engine"
)

// A model is what a timed table should hold.
type model map[string]engine.Record

func (m model) scan(span engine.Range) (records []engine.Record) {
	keys := slices.Sorted(maps.Keys(m))
	if span.Reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		reached := span.From == "" || key == span.From || (key > span.From) != span.Reverse
		if span.Unwanted != nil && span.Unwanted([]byte(key), m[key].Value) {
			continue
		}
		if reached && strings.HasPrefix(key, span.Prefix) && (span.Limit == 0 || len(records) < span.Limit) {
			records = append(records, m[key])
		}
	}
	return records
}

func (m model) due(now time.Time, limit int) []engine.Record {
	records := slices.DeleteFunc(m.scan(engine.Range{}), func(r engine.Record) bool { return r.Due.IsZero() || r.Due.After(now) })
	slices.SortFunc(records, func(a, b engine.Record) int { return a.Due.Compare(b.Due) })
	return records[:min(limit, len(records))]
}

func matchesModel(t *testing.T, e engine.Engine) {
	random := rand.New(rand.NewPCG(1, 2))
	committed := model{}
	for round := range 300 {
		m := maps.Clone(committed)
		err := e.Update(t.Context(), func(tx engine.Tx) error {
			for range random.IntN(12) {
				if err := m.step(tx, random); err != nil {
					return err
				}
			}
			if random.IntN(4) == 0 {
				return errGiveUp
			}
			return nil
		})
		if err == nil {
			committed = m
		} else if !errors.Is(err, errGiveUp) {
			t.Fatalf("round %d: %v", round, err)
		}
		if err := compareRecords("the table", stored(t, e, timedTable, engine.Range{}), committed.scan(engine.Range{}), nil); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
	}
}

// step does one random thing to both the model and the transaction.
func (m model) step(tx engine.Tx, random *rand.Rand) error {
	const horizon = 1 << 40 // so wide that no two due times tie
	key := randomKey(random)
	switch random.IntN(10) {
	case 0, 1, 2:
		record := engine.Record{Key: key, Value: fmt.Append(nil, random.Int())}
		if random.IntN(8) == 0 { // an engine may write large values in another way
			record.Value = bytes.Repeat(record.Value, 1000)
		}
		if random.IntN(4) > 0 {
			record.Due = moment(int(random.Int64N(horizon)))
		}
		m[key] = record
		return tx.Put(timedTable, record)
	case 3:
		delete(m, key)
		return tx.Delete(timedTable, key)
	case 4:
		read := []func(engine.Table, string) (engine.Record, error){tx.Get, tx.Lock, tx.TryLock}[random.IntN(3)]
		got, err := read(timedTable, key)
		want, exists := m[key]
		if !exists && errors.Is(err, engine.ErrNotFound) {
			return nil
		}
		return compareRecords(fmt.Sprintf("the key %q", key), []engine.Record{got}, []engine.Record{want}, err)
	case 5:
		span := engine.Range{Prefix: key[:len(key)/2], From: randomKey(random), Reverse: random.IntN(2) == 0, Limit: random.IntN(4)}
		if random.IntN(2) == 0 {
			span.Unwanted = func(key, value []byte) bool { return (len(key)+int(value[0]))%2 == 0 }
		}
		got, err := scanAll(tx, timedTable, span)
		return compareRecords(fmt.Sprintf("%#v", span), got, m.scan(span), err)
	case 6:
		now := moment(int(random.Int64N(horizon)))
		limit := 1 + random.IntN(4)
		got, err := tx.LockDue(timedTable, now, limit)
		return compareRecords("LockDue", got, m.due(now, limit), err)
	case 7:
		return tx.LockAhead(timedTable, []string{key, randomKey(random), randomKey(random)})
	case 8:
		return m.compareFirstKeys(tx, []engine.Range{{Prefix: key}, {Prefix: key[:len(key)/2], From: randomKey(random)}, {From: key}}[:random.IntN(4)])
	default:
		var want engine.Record
		if first := m.due(moment(0).Add(horizon*time.Microsecond), 1); len(first) > 0 {
			want.Due = first[0].Due
		}
		got, err := tx.NextDue(timedTable)
		return compareRecords("NextDue", []engine.Record{{Due: got}}, []engine.Record{want}, err)
	}
}

func (m model) compareFirstKeys(tx engine.Tx, ranges []engine.Range) error {
	want := make([]string, len(ranges))
	for i, span := range ranges {
		if records := m.scan(span); len(records) > 0 {
			want[i] = records[0].Key
		}
	}
	got, err := tx.FirstKeys(timedTable, ranges)
	if err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("the first keys of %#v are %q, want %q", ranges, got, want)
	}
	return err
}

func randomKey(random *rand.Rand) string {
	key := make([]byte, random.IntN(4))
	for i := range key {
		key[i] = "\x00a\xff"[random.IntN(3)]
	}
	return string(key)
}

func compareRecords(what string, got, want []engine.Record, err error) error {
	if err == nil && !slices.EqualFunc(got, want, sameRecord) {
		return fmt.Errorf("%s gave %q, want %q", what, got, want)
	}
	return err
}
