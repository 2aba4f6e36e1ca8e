package hosts

import (
	"bytes"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/ration"
)

const hosts = db.Table[Host](engine.Hosts)

// Topic says that a poll is due sooner than before.
const Topic = db.Topic(engine.Hosts)

// A Locked is a host as one transaction changes it. It is written when that ends.
type Locked struct {
	Host
	stored engine.Record
	// staleHeads marks the tiers whose first feed was taken out.
	staleHeads []ration.Tier
}

// buffer holds a transaction's hosts, in the order in which it locked them.
type buffer struct{ hosts []*Locked }

// Lock locks a host, which need not exist yet.
func Lock(t *db.Tx, name string) (*Locked, error) {
	for _, host := range db.BufferOf[buffer](t).hosts {
		if host.Name == name {
			return host, nil
		}
	}
	record, err := db.OrZero(t.Lock(hosts.Name(), name))
	if err != nil {
		return nil, err
	}
	return adopt(t, name, record)
}

// LockAhead makes it cheap to lock some hosts.
func LockAhead(t *db.Tx, names []string) error { return t.LockAhead(hosts.Name(), names) }

// LockDue locks the hosts that have a poll to start now, longest wait first.
func LockDue(t *db.Tx, limit int) ([]*Locked, error) {
	records, err := t.LockDue(hosts.Name(), limit)
	due := make([]*Locked, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		due[i], err = adopt(t, records[i].Key, records[i])
	}
	return due, err
}

// adopt takes a locked record, which is zero for a new host, into the transaction's buffer.
func adopt(t *db.Tx, name string, record engine.Record) (host *Locked, err error) {
	host = &Locked{stored: record}
	if record.Key != "" {
		host.Host, err = hosts.Decode(t, record)
		host.adoptHeads()
	}
	host.Name = name
	if err != nil {
		err = host.rebuild(t)
	}
	b := db.BufferOf[buffer](t)
	b.hosts = append(b.hosts, host)
	return host, err
}

func (b *buffer) Flush(t *db.Tx) error {
	if err := refreshHeads(t, b.hosts); err != nil {
		return err
	}
	for _, host := range b.hosts {
		w, err := hosts.Prepare(host.Name, host.Host, host.due())
		if err != nil {
			return err
		}
		if bytes.Equal(w.Value, host.stored.Value) {
			continue
		}
		if !w.Due.IsZero() && (host.stored.Due.IsZero() || w.Due.Before(host.stored.Due)) {
			t.Signal(Topic, "")
		}
		if err := t.Apply(w); err != nil {
			return err
		}
	}
	return nil
}
