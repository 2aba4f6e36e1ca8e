// Package tally counts requests, pushes and new entries by the hour.
package tally

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const hours = db.Table[Hour](engine.Hours)

const (
	tallyLife      = 35 * 24 * time.Hour
	sourcesPerHour = 128
)

// A Tally counts what happened in some span of time.
type Tally struct {
	ReaderRequests    int64 `cbor:"reader_requests,omitempty"`
	ReaderNotModified int64 `cbor:"reader_not_modified,omitempty"`
	ReaderBytes       int64 `cbor:"reader_bytes,omitempty"` // of bodies, as sent

	UpstreamRequests    int64 `cbor:"upstream_requests,omitempty"`
	UpstreamNotModified int64 `cbor:"upstream_not_modified,omitempty"`
	UpstreamFailures    int64 `cbor:"upstream_failures,omitempty"`
	UpstreamBytes       int64 `cbor:"upstream_bytes,omitempty"` // of bodies, as received

	Pushes           int64 `cbor:"pushes,omitempty"`
	PushesDropped    int64 `cbor:"pushes_dropped,omitempty"` // unsigned or forged
	Deliveries       int64 `cbor:"deliveries,omitempty"`
	DeliveryFailures int64 `cbor:"delivery_failures,omitempty"`

	// New entries, not counting those of a feed's first document.
	PolledEntries int64 `cbor:"polled_entries,omitempty"`
	PushedEntries int64 `cbor:"pushed_entries,omitempty"`
	// Delays counts dated new entries by how long they took to be found: up to
	// each of DelayBounds, and then longer. DelaySeconds is the sum.
	Delays       [delayBuckets]int64 `cbor:"delays,omitzero"`
	DelaySeconds int64               `cbor:"delay_seconds,omitempty"`
}

const delayBuckets = 8

// DelayBounds returns the upper bounds of all but the last of Tally.Delays.
func DelayBounds() []time.Duration {
	return []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 4 * time.Hour, 24 * time.Hour}
}

// Add adds another tally to t.
func (t *Tally) Add(other Tally) {
	t.ReaderRequests += other.ReaderRequests
	t.ReaderNotModified += other.ReaderNotModified
	t.ReaderBytes += other.ReaderBytes
	t.UpstreamRequests += other.UpstreamRequests
	t.UpstreamNotModified += other.UpstreamNotModified
	t.UpstreamFailures += other.UpstreamFailures
	t.UpstreamBytes += other.UpstreamBytes
	t.Pushes += other.Pushes
	t.PushesDropped += other.PushesDropped
	t.Deliveries += other.Deliveries
	t.DeliveryFailures += other.DeliveryFailures
	t.PolledEntries += other.PolledEntries
	t.PushedEntries += other.PushedEntries
	t.DelaySeconds += other.DelaySeconds
	for i, n := range other.Delays {
		t.Delays[i] += n
	}
}

// An Hour is the tally of one hour, over all nodes.
type Hour struct {
	Start time.Time `cbor:"start"`
	Tally Tally     `cbor:"tally"`
	// Sources counts new entries by feed id, for the busiest feeds only.
	Sources map[string]int64 `cbor:"sources,omitempty"`
}

func (h *Hour) add(other Hour) {
	h.Tally.Add(other.Tally)
	if h.Sources == nil {
		h.Sources = map[string]int64{}
	}
	for id, n := range other.Sources {
		h.Sources[id] += n
	}
}

func (h *Hour) keepBusiest() {
	ids := slices.SortedFunc(maps.Keys(h.Sources), func(a, b string) int {
		return cmp.Or(cmp.Compare(h.Sources[b], h.Sources[a]), cmp.Compare(a, b))
	})
	for _, id := range ids[min(len(ids), sourcesPerHour):] {
		delete(h.Sources, id)
	}
}

// A Counter gathers in memory what would be too costly to commit one by one.
type Counter struct {
	db *db.DB

	mu      sync.Mutex
	unsaved Hour
	total   Tally
}

// NewCounter returns the counter of a database.
func NewCounter(d *db.DB) *Counter { return &Counter{db: d} }

// Count adds to the tallies. They are stored by the next SaveCounts.
func (c *Counter) Count(tally Tally) { c.count(Hour{Tally: tally}) }

func (c *Counter) count(h Hour) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unsaved.add(h)
	c.total.Add(h.Tally)
}

// CountChange counts what a polled or pushed document did, and the posts that it brought.
func CountChange(c *Counter, id string, change feeds.Change, posts []feeds.Post, pushed bool) {
	var h Hour
	if pushed {
		h.Tally.Pushes = 1
	}
	if !change.First && change.New > 0 {
		h.Sources = map[string]int64{id: int64(change.New)}
		if pushed {
			h.Tally.PushedEntries = int64(change.New)
		} else {
			h.Tally.PolledEntries = int64(change.New)
		}
		for _, post := range posts {
			// A date far back or ahead says nothing about when the entry appeared.
			if delay := post.Seen.Sub(post.Dated); delay > -10*time.Minute && delay < 7*24*time.Hour {
				bucket, _ := slices.BinarySearch(DelayBounds(), delay)
				h.Tally.Delays[bucket]++
				h.Tally.DelaySeconds += int64(max(0, delay) / time.Second)
			}
		}
	}
	c.count(h)
}

// Totals returns what this process has counted since it started.
func (c *Counter) Totals() Tally {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// SaveCounts adds what was counted since the last call to the current hour.
func (c *Counter) SaveCounts(ctx context.Context) error {
	c.mu.Lock()
	unsaved := c.unsaved
	c.unsaved = Hour{}
	c.mu.Unlock()
	if unsaved.Tally == (Tally{}) {
		return nil
	}
	err := c.db.Update(ctx, func(t *db.Tx) error {
		start := t.Now.Truncate(time.Hour)
		hour, err := db.OrZero(hours.Lock(t, hourKey(start)))
		if err != nil {
			return err
		}
		hour.Start = start
		hour.add(unsaved)
		hour.keepBusiest()
		return hours.PutDue(t, hourKey(start), hour, start.Add(tallyLife))
	})
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.unsaved.add(unsaved)
	}
	return err
}

func hourKey(start time.Time) string { return start.UTC().Format("2006-01-02T15") }

// Newest returns the start of the last hour that was counted, or zero.
func Newest(r db.Reader) (time.Time, error) {
	for row, err := range hours.Scan(r, engine.Range{Reverse: true, Limit: 1}) {
		return row.Due.Add(-tallyLife), err
	}
	return time.Time{}, nil
}

// Hours returns the stored hours from a time on, oldest first. They go back 35
// days, and an hour in which nothing happened is left out.
func (c *Counter) Hours(ctx context.Context, from time.Time) ([]Hour, error) {
	return db.View(ctx, c.db, func(r db.Reader) (all []Hour, _ error) {
		for row, err := range hours.Scan(r, engine.Range{From: hourKey(from)}) {
			if err != nil {
				return nil, err
			}
			all = append(all, row.Value)
		}
		return all, nil
	})
}
