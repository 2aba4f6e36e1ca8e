// Package changelog is the one ordered, durable log of what happened to feeds.
//
// A record is written in the transaction that makes its change, and numbered as
// that commits. So the numbers have no gaps, and a reader that has seen one has
// seen all before it, however many nodes write. A record names entries by their
// keys: their bytes stay in package history.
package changelog

import (
	"context"
	"errors"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const records = db.Table[Record](engine.Log)

// Topic says that the log has grown.
const Topic = db.Topic(engine.Log)

// eventsPerRecord keeps a page of the log cheap to read after a huge change.
const eventsPerRecord = 1000

// An EventType is the kind of an Event. The values are stored and shown.
type EventType string

// What can happen to an entry.
const (
	EntryNew       EventType = "entry.new"
	EntryUpdated   EventType = "entry.updated"
	EntryRetracted EventType = "entry.retracted"
)

// What can happen to a feed.
const (
	FeedReady     EventType = "feed.ready"
	FeedFailing   EventType = "feed.failing"
	FeedRecovered EventType = "feed.recovered"
	FeedGone      EventType = "feed.gone"
	FeedMoved     EventType = "feed.moved"
	FeedSilent    EventType = "feed.silent"
)

// WebhookTest is sent on request, and never logged.
const WebhookTest EventType = "webhook.test"

// Health describes a turn in a feed's health. Its Message names no more of an address than the host.
type Health struct {
	Message string      `cbor:"1,keyasint" json:"message"`
	Since   time.Time   `cbor:"2,keyasint,omitzero" json:"since,omitzero"` // when the trouble or the quiet began
	Cause   feeds.Cause `cbor:"3,keyasint,omitempty" json:"cause,omitempty"`
	From    string      `cbor:"4,keyasint,omitempty" json:"from,omitempty"`
	To      string      `cbor:"5,keyasint,omitempty" json:"to,omitempty"`
}

// An Event is one thing that happened.
type Event struct {
	Type   EventType    `cbor:"1,keyasint"`
	Entry  document.Sum `cbor:"2,keyasint,omitzero"`  // its key, if the event is about an entry
	Health *Health      `cbor:"3,keyasint,omitempty"` // if it is about the feed
	Source string       `cbor:"4,keyasint,omitempty"` // for an entry of a view, the id of the feed that it came from
	// First marks the outcome of a first fetch. With Key and Follow, it is told to that follow alone.
	First  bool   `cbor:"5,keyasint,omitempty"`
	Key    string `cbor:"6,keyasint,omitempty"`
	Follow string `cbor:"7,keyasint,omitempty"`
	// Next is the place just after the event, and so also names it. Read sets it.
	Next Cursor `cbor:"-"`
}

// A Record holds the events of one change to a feed, oldest first. Every new
// version has a record, even one that is no news, such as a first document.
type Record struct {
	FeedID  string        `cbor:"1,keyasint"`
	At      time.Time     `cbor:"2,keyasint"`
	Version feeds.Version `cbor:"3,keyasint,omitempty"` // the feed's, after the change
	Private bool          `cbor:"4,keyasint,omitempty"` // the feed had credentials
	Events  []Event       `cbor:"5,keyasint,omitempty"`
	// Repeats is the feed that this one was merged into, if that has logged the same change.
	Repeats string `cbor:"6,keyasint,omitempty"`
	// Start is the place just before the first of Events. Read sets it.
	Start Cursor `cbor:"-"`
}

// Append logs a change to a feed, which is given as it is after the change.
func Append(t *db.Tx, feed *feeds.Feed, events ...Event) error {
	t.Signal(Topic, "")
	record := Record{FeedID: feed.ID, At: t.Now, Version: feed.Edition.Version, Private: feed.Settings.Request.Private()}
	if feed.IsMerged() && feed.Follows.Through != 0 {
		record.Repeats = feed.Follows.ID
	}
	if len(events) == 0 {
		return records.Append(t, record)
	}
	for record.Events = range slices.Chunk(events, eventsPerRecord) {
		if err := records.Append(t, record); err != nil {
			return err
		}
	}
	return nil
}

// Why a cursor cannot be read from.
var (
	ErrCursorExpired = errors.New("the cursor has expired: the events after it are older than --retention")
	ErrCursorAhead   = errors.New("the cursor is ahead of the log: it is from another feedweir, or from after the backup that was restored")
)

// A Page is a stretch of the log.
type Page struct {
	Records []Record // the first and the last may hold only some of their events
	Next    Cursor   // where to go on
	More    bool     // the limit was reached, so the log may go on
}

// Read returns what follows a cursor: up to limit events, in up to limit records.
func Read(r db.Reader, from Cursor, limit int) (Page, error) {
	page, seen, most := Page{Next: from}, 0, limit
	for stored, err := range r.Scan(records.Name(), engine.Range{From: engine.NumberKey(from.record), Limit: limit}) {
		if err != nil {
			return Page{}, err
		}
		number := engine.KeyNumber(stored.Key)
		if seen == 0 && from != (Cursor{}) && number != from.record {
			return Page{}, ErrCursorExpired
		}
		seen++
		record, damage := records.Decode(r, stored)
		first := min(page.Next.event, len(record.Events))
		record.Start = Cursor{number, first}
		end := min(first+limit, len(record.Events))
		for i := first; i < end; i++ {
			record.Events[i].Next = placeIn(number, i+1, len(record.Events))
		}
		page.Next, record.Events = placeIn(number, end, len(record.Events)), record.Events[first:end]
		if damage == nil {
			page.Records = append(page.Records, record)
		}
		if limit -= end - first; limit == 0 {
			break
		}
	}
	if seen > 0 {
		page.More = limit == 0 || seen == most
		return page, nil
	}
	end, err := End(r)
	if err == nil && from.Compare(end) > 0 {
		err = ErrCursorAhead
	}
	// Not end: a transaction may see a record there that was committed since its scan.
	from.record = max(from.record, 1)
	return Page{Next: from}, err
}

// End returns the place after all that is logged.
func End(r db.Reader) (Cursor, error) {
	last, err := db.Records(r, records.Name(), engine.Range{Reverse: true, Limit: 1})
	if len(last) == 0 {
		return Cursor{record: 1}, err
	}
	return Cursor{record: engine.KeyNumber(last[0].Key) + 1}, nil
}

// At returns the place before the first record that is kept from a time on.
func At(r db.Reader, at time.Time) (Cursor, error) {
	oldest, err1 := db.Records(r, records.Name(), engine.Range{Limit: 1})
	end, err2 := End(r)
	if err := errors.Join(err1, err2); err != nil || len(oldest) == 0 {
		return end, err
	}
	low, high := engine.KeyNumber(oldest[0].Key), end.record
	for low < high {
		middle := low + (high-low)/2
		record, err := db.OrZero(records.Get(r, engine.NumberKey(middle)))
		if err != nil {
			return Cursor{}, err
		}
		if record.At.Before(at) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return Cursor{record: low}, nil
}

// Prune deletes the records that are past the retention, oldest first, and
// counts them. The newest always stays, as the next number follows from it.
func Prune(ctx context.Context, d *db.DB, retention time.Duration) (total int, _ error) {
	span := engine.Range{Limit: engine.MaxWrites}
	for {
		expired, err := db.Commit(ctx, d, func(t *db.Tx) ([]engine.Record, error) {
			oldest, err := db.Records(t, records.Name(), span)
			for i, stored := range oldest {
				// A damaged record has the zero time, and goes too.
				if record, _ := records.Decode(t, stored); i == len(oldest)-1 || t.Now.Sub(record.At) < retention {
					return oldest[:i], nil
				}
				if err := records.Delete(t, stored.Key); err != nil {
					return nil, err
				}
			}
			return nil, err
		})
		if total += len(expired); err != nil || len(expired) == 0 {
			return total, err
		}
		span.From = db.After(expired[len(expired)-1].Key)
	}
}
