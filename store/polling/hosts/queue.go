package hosts

import (
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/ration"
)

// queue lists each host's feeds by tier and due time. The key says it all,
// so a damaged value does no harm; it is the feed's id again.
const queue = db.Table[string](engine.Queue)

// Requeue moves a feed from the place that it had to the one that it should have.
func Requeue(t *db.Tx, before, after *feeds.Feed) error {
	from := PlaceOf(before)
	to := PlaceOf(after)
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
	h.Ration.Add(p.tier, p.due(), p.demand)
}

// Dequeue takes a place out of its queue.
func Dequeue(t *db.Tx, p Place) error {
	host, err := Lock(t, p.host)
	if err != nil {
		return err
	}
	host.Ration.Remove(p.tier, p.demand)
	host.Queued--
	if host.Queued == 0 { // most hosts have one feed, and need no scan
		host.Ration.Heads = nil
		host.staleHeads = nil
	} else if !p.due().After(host.Ration.Head(p.tier)) {
		host.markStale(p.tier)
	}
	return queue.Delete(t, p.key())
}

func (h *Locked) markStale(tier ration.Tier) {
	if !slices.Contains(h.staleHeads, tier) {
		h.staleHeads = append(h.staleHeads, tier)
	}
}

// Next returns, for each host, the place whose turn it is now, or the zero Place if none is due.
func Next(t *db.Tx, all []*Locked, standardGap time.Duration) ([]Place, error) {
	lines := make([]line, len(all))
	for i, h := range all {
		if tier, due := h.Ration.Next(h.EffectiveGap(standardGap, t.Now), t.Now); due {
			h.markStale(tier)
			lines[i] = line{h, tier}
		}
	}
	places, err := firstOf(t, lines)
	for i, p := range places {
		if p.due().After(t.Now) {
			places[i] = Place{}
		}
	}
	return places, err
}

// Serve gives a place the request that starts now, and returns its price.
func (h *Locked) Serve(p Place, standardGap time.Duration, now time.Time) (price float64) {
	price = h.Ration.Price(h.EffectiveGap(standardGap, now))
	h.Ration.Served(p.tier)
	h.countRequest(now, standardGap)
	return price
}

// A line is one tier of a host's queue. The zero line is empty.
type line struct {
	host *Locked
	tier ration.Tier
}

// firstOf returns the earliest place of each line, or the zero Place. It starts at
// the known heads, because on Badger a scan pays for each deleted key it passes.
func firstOf(t *db.Tx, lines []line) ([]Place, error) {
	var ranges []engine.Range
	var asked []int
	for i, l := range lines {
		if l.host != nil && !l.host.Ration.Head(l.tier).IsZero() {
			head := Place{host: l.host.Name, tier: l.tier, micros: l.host.Ration.Head(l.tier).UnixMicro()}
			ranges = append(ranges, engine.Range{Prefix: head.prefix(), From: head.key()})
			asked = append(asked, i)
		}
	}
	keys, err := t.FirstKeys(queue.Name(), ranges)
	places := make([]Place, len(lines))
	for n, key := range keys {
		if i := asked[n]; key != "" {
			places[i] = placeAt(lines[i].host.Name, key)
		}
	}
	return places, err
}

func refreshHeads(t *db.Tx, all []*Locked) error {
	var stale []line
	for _, h := range all {
		for _, tier := range h.staleHeads {
			stale = append(stale, line{h, tier})
		}
	}
	places, err := firstOf(t, stale)
	if err != nil {
		return err
	}
	for i, l := range stale {
		var due time.Time
		if places[i] != (Place{}) {
			due = places[i].due()
		}
		l.host.Ration.SetHead(l.tier, due)
	}
	for _, h := range all {
		h.staleHeads = nil
		h.Heads = [2]time.Time{h.Ration.Head(ration.Waiting), h.Ration.Earliest()}
	}
	return nil
}

// adoptHeads reads a record of format version 1, whose queue had two tiers and no Ration.
func (h *Locked) adoptHeads() {
	if len(h.Ration.Heads) == 0 {
		h.Ration.SetHead(ration.Waiting, h.Heads[0])
		h.Ration.SetHead(ration.Plain, h.Heads[1])
	}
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
