package hosts

import (
	"time"

	"feedweir/store/internal/db"
	"feedweir/store/internal/engine"
	"feedweir/store/internal/model"
)

// queue lists each host's feeds by priority and due time. The key says it all,
// so a damaged value does no harm; it is the feed's id again.
const queue = db.Table[string](engine.Queue)

type priority byte

const (
	requested priority = iota // a person waits
	routine
	priorities
)

// A Place is where a feed stands in its host's queue. The zero Place is nowhere.
type Place struct {
	FeedID   string
	host     string
	priority priority
	micros   int64
}

// PlaceOf returns the place that a feed, which may be nil, should have.
func PlaceOf(f *model.Feed) Place {
	if f == nil {
		return Place{}
	}
	at, _ := f.NextPoll()
	if at.IsZero() {
		return Place{}
	}
	p := Place{f.ID, f.Host(), routine, db.RoundUp(at).UnixMicro()}
	if !f.Poll.Requested.IsZero() {
		p.priority = requested
	}
	return p
}

func (p Place) due() time.Time { return time.UnixMicro(p.micros).UTC() }

func hostPrefix(host string) string { return host + "\x00" }

func (p Place) prefix() string { return hostPrefix(p.host) + string([]byte{byte(p.priority)}) }

func (p Place) key() string { return p.prefix() + engine.NumberKey(uint64(p.micros)) + p.FeedID }

func placeAt(host, key string) Place {
	rest := key[len(hostPrefix(host)):]
	return Place{rest[9:], host, priority(rest[0]), int64(engine.KeyNumber(rest[:9]))}
}

// Requeue moves a feed from the place that it had to the one that it should have.
func Requeue(t *db.Tx, before, after *model.Feed) error {
	from, to := PlaceOf(before), PlaceOf(after)
	if from == to {
		return nil
	}
	if from != (Place{}) {
		if err := Dequeue(t, from); err != nil {
			return err
		}
	}
	if to == (Place{}) {
		return nil
	}
	host, err := Lock(t, to.host)
	if err != nil {
		return err
	}
	host.enqueued(to)
	return queue.Put(t, to.key(), to.FeedID)
}

func (h *Locked) enqueued(p Place) {
	h.Queued++
	h.Heads[p.priority] = model.Earlier(h.Heads[p.priority], p.due())
}

// Dequeue takes a place out of its queue.
func Dequeue(t *db.Tx, p Place) error {
	host, err := Lock(t, p.host)
	if err != nil {
		return err
	}
	host.Queued--
	if !p.due().After(host.Heads[p.priority]) {
		host.staleHeads[p.priority] = true
	}
	return queue.Delete(t, p.key())
}

// Next returns the place whose turn it is now, or the zero Place if none is due.
func (h *Locked) Next(t *db.Tx) (Place, error) {
	priority := requested
	if head := h.Heads[priority]; head.IsZero() || head.After(t.Now) {
		priority = routine
	}
	h.staleHeads[priority] = true
	p, err := h.first(t, priority)
	if err != nil || p.due().After(t.Now) {
		return Place{}, err
	}
	return p, nil
}

// first returns the earliest place of a priority, or the zero Place. It starts
// at the known head, because on Badger a scan pays for each deleted key it passes.
func (h *Locked) first(t *db.Tx, priority priority) (Place, error) {
	if h.Heads[priority].IsZero() {
		return Place{}, nil
	}
	head := Place{host: h.Name, priority: priority, micros: h.Heads[priority].UnixMicro()}
	records, err := db.Records(t, queue.Name(), engine.Range{Prefix: head.prefix(), From: head.key(), Limit: 1})
	if len(records) == 0 {
		return Place{}, err
	}
	return placeAt(h.Name, records[0].Key), nil
}

func (h *Locked) refreshHeads(t *db.Tx) error {
	for priority := range priorities {
		if !h.staleHeads[priority] {
			continue
		}
		p, err := h.first(t, priority)
		if err != nil {
			return err
		}
		h.Heads[priority], h.staleHeads[priority] = time.Time{}, false
		if p != (Place{}) {
			h.Heads[priority] = p.due()
		}
	}
	return nil
}

// rebuild restores what a damaged host's queue tells of it. Its gap and pause are lost.
func (h *Locked) rebuild(t *db.Tx) error {
	for record, err := range t.Scan(queue.Name(), engine.Range{Prefix: hostPrefix(h.Name)}) {
		if err != nil {
			return err
		}
		h.enqueued(placeAt(h.Name, record.Key))
	}
	return nil
}
