// Package enginetest is the conformance suite that every engine must pass.
package enginetest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"feedweir/store/internal/engine"
)

// Run tests an engine. Open returns an empty one, and closes it when the test ends.
func Run(t *testing.T, open func(*testing.T) engine.Engine) {
	runCases(t, open, slices.Concat(
		contractCases(), clockCases(), backupCases(open), damageCases(), logCases(), eventCases(), feedCases(), pollCases(), pushCases(),
		identityCases(), historyCases(), catchUpCases(), webSubCases(),
	))
}

// A testCase is run on an empty engine of its own.
type testCase struct {
	name string
	run  func(*testing.T, engine.Engine)
}

func runCases(t *testing.T, open func(*testing.T) engine.Engine, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t, open(t))
		})
	}
}

func contractCases() []testCase {
	return []testCase{
		{"tables are apart", tablesAreApart},
		{"ranges of binary keys", rangesOfBinaryKeys},
		{"long scans with nested reads", longScansWithNestedReads},
		{"a view is one snapshot", viewIsOneSnapshot},
		{"the due index", dueIndex},
		{"huge values", hugeValues},
		{"a transaction sees its own writes", ownWrites},
		{"a failed transaction leaves nothing", rollback},
		{"a cancelled context is refused", cancelledContext},
		{"MaxWrites fit in a transaction", maxWritesFit},
		{"locks on missing keys", locksOnMissingKeys},
		{"locks in opposite orders", locksInOppositeOrders},
		{"Lock and LockDue exclude each other", lockAndLockDue},
		{"appends are numbered without gaps", appendsAreNumbered},
		{"an append follows its transaction's other writes", appendsFollowWrites},
		{"signals", signalsFollowCommits},
		{"random operations match a model", matchesModel},
	}
}

// One table of each kind stands for all.
const (
	plainTable = engine.Feeds
	timedTable = engine.Hosts
)

// moment returns a time that is some microseconds after an arbitrary one.
func moment(micros int) time.Time { return time.UnixMicro(1_800_000_000_000_000 + int64(micros)).UTC() }

func mustUpdate(t *testing.T, e engine.Engine, write func(engine.Tx) error) {
	t.Helper()
	if err := e.Update(t.Context(), write); err != nil {
		t.Fatalf("update: %v", err)
	}
}

func mustView(t *testing.T, e engine.Engine, read func(engine.Reader) error) {
	t.Helper()
	if err := e.View(t.Context(), read); err != nil {
		t.Fatalf("view: %v", err)
	}
}

func mustPut(t *testing.T, e engine.Engine, table engine.Table, records ...engine.Record) {
	t.Helper()
	mustUpdate(t, e, func(tx engine.Tx) (err error) {
		for _, record := range records {
			err = errors.Join(err, tx.Put(table, record))
		}
		return err
	})
}

func scanAll(r engine.Reader, table engine.Table, span engine.Range) (records []engine.Record, _ error) {
	for record, err := range r.Scan(table, span) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func stored(t *testing.T, e engine.Engine, table engine.Table, span engine.Range) (records []engine.Record) {
	t.Helper()
	mustView(t, e, func(r engine.Reader) (err error) {
		records, err = scanAll(r, table, span)
		return err
	})
	return records
}

func keysOf(records []engine.Record) (keys []string) {
	for _, record := range records {
		keys = append(keys, record.Key)
	}
	return keys
}

func sameRecord(a, b engine.Record) bool {
	return a.Key == b.Key && string(a.Value) == string(b.Value) && a.Due.Equal(b.Due)
}
