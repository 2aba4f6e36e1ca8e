package store

import (
	"context"
	"encoding/binary"
	"iter"
	"time"

	"feedweir/store/internal/engine"
)

// queue lists each host's feeds by lane and due time. The value is the feed's id.
const queue = table[string](engine.Queue)

// A lane is a priority within a host's queue.
type lane byte

const (
	laneWaiting lane = iota // a person waits
	laneRoutine
	lanes
)

// A place is where a feed stands in the queue. The zero place is nowhere.
type place struct {
	host   string
	lane   lane
	micros int64
	feedID string
}

func (f *Feed) place() place {
	if f == nil {
		return place{}
	}
	at, _ := f.NextPoll()
	if at.IsZero() {
		return place{}
	}
	p := place{f.Host(), laneRoutine, roundUp(at).UnixMicro(), f.ID}
	if !f.Poll.Requested.IsZero() {
		p.lane = laneWaiting
	}
	return p
}

func (p place) due() time.Time { return time.UnixMicro(p.micros).UTC() }

func hostPrefix(host string) string { return host + "\x00" }

func (p place) lanePrefix() string { return hostPrefix(p.host) + string([]byte{byte(p.lane)}) }

func (p place) key() string {
	return string(binary.BigEndian.AppendUint64([]byte(p.lanePrefix()), uint64(p.micros))) + p.feedID
}

func (t *txn) requeue(before, after *Feed) error {
	from, to := before.place(), after.place()
	if from == to {
		return nil
	}
	if from != (place{}) {
		if err := t.dequeue(from); err != nil {
			return err
		}
	}
	if to == (place{}) {
		return nil
	}
	host, err := t.host(to.host)
	if err != nil {
		return err
	}
	host.Queued++
	host.Heads[to.lane] = earlier(host.Heads[to.lane], to.due())
	return queue.put(t, to.key(), to.feedID)
}

func (t *txn) dequeue(p place) error {
	host, err := t.host(p.host)
	if err != nil {
		return err
	}
	host.Queued--
	if !p.due().After(host.Heads[p.lane]) {
		host.staleHeads[p.lane] = true
	}
	return queue.delete(t, p.key())
}

// first returns the earliest place in a lane, or the zero place. It starts at
// the known head, because on Badger a scan pays for each deleted key it passes.
func (t *txn) first(host *lockedHost, l lane) (place, error) {
	if host.Heads[l].IsZero() {
		return place{}, nil
	}
	p := place{host: host.Name, lane: l, micros: host.Heads[l].UnixMicro()}
	for row, err := range queue.scan(t, engine.Range{Prefix: p.lanePrefix(), From: p.key(), Limit: 1}) {
		if err != nil {
			return place{}, err
		}
		p.micros, p.feedID = int64(binary.BigEndian.Uint64([]byte(row.key[len(p.lanePrefix()):]))), row.value
	}
	if p.feedID == "" {
		return place{}, nil
	}
	return p, nil
}

func (t *txn) refreshHeads(host *lockedHost) error {
	for l := range lanes {
		if !host.staleHeads[l] {
			continue
		}
		p, err := t.first(host, l)
		if err != nil {
			return err
		}
		host.Heads[l], host.staleHeads[l] = time.Time{}, false
		if p != (place{}) {
			host.Heads[l] = p.due()
		}
	}
	return nil
}

// QueuedAt visits the ids of a host's feeds that have a next poll.
func (s *Store) QueuedAt(ctx context.Context, host string) iter.Seq2[string, error] {
	return queue.walk(ctx, s, hostPrefix(host))
}
