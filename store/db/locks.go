package db

import (
	"cmp"
	"slices"
	"time"

	"feedweir/store/internal/engine"
)

// Locks have one order: by the rank of their table, then by key. A transaction
// waits only for a lock that comes after all that it holds, so two never wait
// for each other. It takes an earlier lock only if that is free. If not, it
// starts over, and first takes in order all that it has asked for:
//
//	A holds host a, and B host b.
//	A asks for b, which is later, and waits.
//	B asks for a, which is earlier and taken, and starts over. A goes on.
//	B waits for a, takes b, and goes on.
type lockName struct {
	table engine.Table
	key   string
}

// rank follows the order in which locks are usually asked for, so that starting over is rare.
func rank(table engine.Table) int {
	switch table {
	case engine.Imports:
		return 0
	case engine.Addresses:
		return 1
	case engine.Hosts:
		return 2
	case engine.Feeds:
		return 3
	case engine.Meta:
		return 5
	default:
		return 4
	}
}

func (a lockName) compare(b lockName) int {
	return cmp.Or(cmp.Compare(rank(a.table), rank(b.table)), cmp.Compare(a.table, b.table), cmp.Compare(a.key, b.key))
}

type lockSet struct {
	asked []lockName // through Lock
	ahead map[lockName]bool
	last  lockName // the latest in the order of those held; zero if none is
}

// hold reports whether the lock comes after all others.
func (s *lockSet) hold(name lockName) (isLast bool) {
	isLast = s.last == (lockName{}) || name.compare(s.last) >= 0
	if isLast {
		s.last = name
	}
	return isLast
}

// Lock reads a record, and holds its key until the transaction ends, whether it exists or not.
func (t *Tx) Lock(table engine.Table, key string) (engine.Record, error) {
	name := lockName{table, key}
	t.locks.asked = append(t.locks.asked, name)
	if t.locks.hold(name) {
		return t.tx.Lock(table, key)
	}
	return t.tx.TryLock(table, key)
}

// LockAhead makes it cheap to lock or get some keys afterwards. It leaves out any that it would be out of order to wait for.
func (t *Tx) LockAhead(table engine.Table, keys []string) error {
	if t.locks.ahead == nil {
		t.locks.ahead = map[lockName]bool{}
	}
	var inOrder []string
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if name := (lockName{table, key}); t.locks.hold(name) {
			inOrder = append(inOrder, key)
			t.locks.ahead[name] = true
		}
	}
	return t.tx.LockAhead(table, inOrder)
}

// LockedAhead reports whether LockAhead has locked a key.
func (t *Tx) LockedAhead(table engine.Table, key string) bool {
	return t.locks.ahead[lockName{table, key}]
}

// LockDue locks the records that are due now, earliest first, and skips those that another transaction holds.
func (t *Tx) LockDue(table engine.Table, limit int) ([]engine.Record, error) {
	return t.lockDueAt(table, t.Now, limit)
}

func (t *Tx) lockDueAt(table engine.Table, at time.Time, limit int) ([]engine.Record, error) {
	records, err := t.tx.LockDue(table, at, limit)
	for _, record := range records {
		t.locks.hold(lockName{table, record.Key})
	}
	return records, err
}

func (t *Tx) lockInOrder(names []lockName) error {
	for _, name := range slices.Compact(slices.SortedFunc(slices.Values(names), lockName.compare)) {
		t.locks.hold(name)
		if _, err := OrZero(t.tx.Lock(name.table, name.key)); err != nil {
			return err
		}
	}
	return nil
}
