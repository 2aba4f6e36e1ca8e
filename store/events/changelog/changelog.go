// Package changelog is the one ordered, durable log of what happened to feeds.
//
// A record is written in the transaction that makes its change, and numbered as
// that commits. So a reader that has seen one has seen all before it, however
// many nodes write. The numbers follow the time, so that none is used again after
// a restore or a failover. A record names entries by their keys: their bytes stay
// in package history.
package changelog

import (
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
	// Steady is the stamp that it expires by. Format version 2 has only At.
	Steady time.Time `cbor:"7,keyasint,omitzero"`
	// Start is the place just before the first of Events. Read sets it.
	Start Cursor `cbor:"-"`
}

// Append logs a change to a feed, which is given as it is after the change.
func Append(t *db.Tx, feed *feeds.Feed, events ...Event) error {
	t.Signal(Topic, "")
	record := Record{FeedID: feed.ID, At: t.Now, Steady: t.Steady(), Version: feed.Edition.Version, Private: feed.Private()}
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
	ErrCursorAhead   = errors.New("the cursor is ahead of the log: it is from another feedweir")
)

// A Page is a stretch of the log.
type Page struct {
	Records []Record // the first and the last may hold only some of their events
	Next    Cursor   // where to go on
	More    bool     // the limit was reached, so the log may go on
}

// Read returns what follows a cursor: up to limit events, in up to limit records.
func Read(r db.Reader, from Cursor, limit int) (Page, error) {
	from, err := rejoin(r, from)
	if err != nil {
		return Page{}, err
	}
	page := Page{Next: from}
	seen, left := 0, limit
	for stored, err := range r.Scan(records.Name(), engine.Range{From: engine.NumberKey(from.record), Limit: limit}) {
		if err != nil {
			return Page{}, err
		}
		number := engine.KeyNumber(stored.Key)
		record, damage := records.Decode(r, stored)
		first := 0
		if number == from.record {
			first = min(from.event, len(record.Events))
		} else if seen == 0 {
			if err := checkKept(r, from, number); err != nil {
				return Page{}, err
			}
		}
		seen++
		end := min(first+left, len(record.Events))
		for i := first; i < end; i++ {
			record.Events[i].Next = placeIn(number, i+1, len(record.Events))
		}
		page.Next = placeIn(number, end, len(record.Events))
		record.Start = Cursor{number, first}
		record.Events = record.Events[first:end]
		if damage == nil {
			page.Records = append(page.Records, record)
		}
		left -= end - first
		if left == 0 {
			break
		}
	}
	if seen > 0 {
		page.More = left == 0 || seen == limit
		return page, nil
	}
	end, err := End(r)
	if err == nil && from.record > max(end.record, db.NextNumber(r)) {
		err = ErrCursorAhead
	}
	// Not end: a transaction may see a record there that was committed since its scan.
	from.record = max(from.record, 1)
	return Page{Next: from}, err
}

// rejoin moves a cursor back to the last restore, if it is from the part of the
// log that was lost and a fast clock had numbered that part beyond the restore.
func rejoin(r db.Reader, from Cursor) (Cursor, error) {
	restores := db.Restores(r)
	if len(restores) == 0 {
		return from, nil
	}
	restored := restores[len(restores)-1].Number
	if from.record <= restored {
		return from, nil
	}
	// A cursor of this log is in a record or just after one.
	for _, number := range []uint64{from.record - 1, from.record} {
		if _, err := r.Get(records.Name(), engine.NumberKey(number)); !errors.Is(err, db.ErrNotFound) {
			return from, err
		}
	}
	pruned, err := db.OrZero(marks.Get(r, prunedKey))
	if err != nil || from.record <= pruned+1 {
		return from, err
	}
	return Cursor{record: restored}, nil
}

// End returns the place after all that is logged.
func End(r db.Reader) (Cursor, error) {
	last, err := db.Records(r, records.Name(), engine.Range{Reverse: true, Limit: 1})
	if len(last) == 0 {
		return Cursor{record: 1}, err
	}
	return Cursor{record: engine.KeyNumber(last[0].Key) + 1}, nil
}

// Newest returns when the last record was written, or zero.
func Newest(r db.Reader) (time.Time, error) {
	for row, err := range records.Scan(r, engine.Range{Reverse: true, Limit: 1}) {
		return row.Value.At, err
	}
	return time.Time{}, nil
}

// At returns the place before the first record that is kept from a time on.
func At(r db.Reader, at time.Time) (Cursor, error) {
	found, err := End(r)
	if err != nil {
		return Cursor{}, err
	}
	for low, high := uint64(1), found.record; low < high; {
		middle := low + (high-low)/2
		next, err := db.Records(r, records.Name(), engine.Range{From: engine.NumberKey(middle), Limit: 1})
		if err != nil || len(next) == 0 {
			return found, err
		}
		number := engine.KeyNumber(next[0].Key)
		// A damaged record has the zero time.
		if record, _ := records.Decode(r, next[0]); record.At.Before(at) {
			low = number + 1
		} else {
			found = Cursor{record: number}
			high = middle
		}
	}
	return found, nil
}
