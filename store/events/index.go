package events

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/internal/engine"
)

// The index lists, for each key, the parts of the log that are of its granted feeds.
// It is built behind the log, once for all keys, so logging an event costs the same however many follow it.
const (
	// A row is under indexPrefix, the key's id and the end of its last span.
	indexRows   = db.Table[[]span](engine.Grants)
	indexPrefix = "events/"

	// The index is whole up to the cursor under indexEndKey.
	indexEnds   = db.Table[changelog.Cursor](engine.Grants)
	indexEndKey = "events-end"

	// A shorter rest of the log is cheaper to read than to index.
	worthIndexing = 64
)

// A span is some events of one record.
type span struct {
	_          struct{} `cbor:",toarray"`
	Start, End changelog.Cursor
	Events     int
}

func indexKey(keyID string, end changelog.Cursor) string {
	return indexPrefix + keyID + "/" + end.String()
}

// readIndexed is changelog.Read, but leaves out most of what is not of a key's granted feeds.
func readIndexed(r db.Reader, keyID string, after changelog.Cursor, limit int) (changelog.Page, error) {
	end, err := db.OrZero(indexEnds.Get(r, indexEndKey))
	if err != nil {
		return changelog.Page{}, err
	}
	if after.Compare(end) >= 0 {
		return changelog.Read(r, after, limit)
	}
	// The log says whether the cursor has expired, and where one from before a restore goes on.
	first, err := changelog.Read(r, after, 1)
	if err != nil || len(first.Records) == 0 {
		return first, err
	}
	after = first.Records[0].Start
	if after.Compare(end) >= 0 {
		return changelog.Read(r, after, limit)
	}
	page := changelog.Page{Next: after, More: true}
	left := limit
	for stored, err := range r.Scan(indexRows.Name(), engine.Range{Prefix: indexPrefix + keyID + "/", From: db.After(indexKey(keyID, after))}) {
		if err != nil {
			return changelog.Page{}, err
		}
		spans, err := indexRows.Decode(r, stored)
		if err != nil && len(page.Records) > 0 {
			return page, nil
		} else if err != nil {
			return changelog.Read(r, page.Next, limit) // the log itself makes up for a damaged row
		}
		for _, s := range spans {
			if s.End.Compare(page.Next) <= 0 || s.End.Compare(end) > 0 {
				continue
			}
			record, err := readSpan(r, s, page.Next)
			if err != nil {
				return changelog.Page{}, err
			}
			page.Records = append(page.Records, record)
			page.Next = s.End
			left -= max(1, len(record.Events))
			if left <= 0 {
				return page, nil
			}
		}
	}
	page.Next = end
	return page, nil
}

// readSpan returns a span's events after a cursor. It has none if they have expired or are damaged.
func readSpan(r db.Reader, s span, after changelog.Cursor) (changelog.Record, error) {
	page, err := changelog.Read(r, s.Start, s.Events)
	if errors.Is(err, changelog.ErrCursorExpired) {
		return changelog.Record{}, nil
	}
	if len(page.Records) == 0 {
		return changelog.Record{}, err
	}
	record := page.Records[0]
	record.Events = slices.DeleteFunc(record.Events, func(event changelog.Event) bool {
		return event.Next.Compare(after) <= 0 || event.Next.Compare(s.End) > 0
	})
	return record, nil
}

// Index brings the keys' index up to the log's end, or as far as it gets in a time.
// It may be killed at any point, or run on many nodes at once.
func (l *Log) Index(ctx context.Context, limit time.Duration) error {
	if err := l.indexing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.indexing.Release(1)
	for began := time.Now(); time.Since(began) < limit; {
		next, err := db.View(ctx, l.db, readUnindexed)
		if err != nil || next == nil {
			return err
		}
		err = db.InBatches(ctx, l.db, slices.Sorted(maps.Keys(next.spans)), engine.MaxWrites, func(t *db.Tx, keyID string) error {
			spans := next.spans[keyID]
			return indexRows.Put(t, indexKey(keyID, spans[len(spans)-1].End), spans)
		})
		if err != nil {
			return err
		}
		err = l.db.Update(ctx, func(t *db.Tx) error {
			end, err := db.OrZero(indexEnds.Lock(t, indexEndKey))
			if err != nil || end.Compare(next.end) >= 0 {
				return err
			}
			return indexEnds.Put(t, indexEndKey, next.end)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// An indexStep is what one stretch of the log adds to the index.
type indexStep struct {
	spans map[string][]span // by key
	end   changelog.Cursor
}

// readUnindexed returns the next step, or nil if it is not worth taking yet.
func readUnindexed(r db.Reader) (*indexStep, error) {
	from, err := db.OrZero(indexEnds.Get(r, indexEndKey))
	if err != nil {
		return nil, err
	}
	page, err := changelog.Read(r, from, stretch)
	if errors.Is(err, changelog.ErrCursorExpired) {
		page, err = changelog.Read(r, changelog.Cursor{}, stretch)
	}
	if err != nil || (!page.More && len(page.Records) < worthIndexing) {
		return nil, err
	}
	step := &indexStep{spans: map[string][]span{}, end: page.Next}
	if some, err := access.AnyGrants(r); err != nil {
		return nil, err
	} else if !some {
		step.end, err = changelog.End(r) // a grant never reaches back
		return step, err
	}
	s := newScanner(r, nil)
	for _, record := range page.Records {
		found, err := s.find(record)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			continue
		}
		// The events of a record are all of entries, or it has one about the feed.
		last := &found[len(found)-1]
		for keyID := range last.grants() {
			if last.Key == "" || last.Key == keyID {
				step.spans[keyID] = append(step.spans[keyID], span{Start: record.Start, End: last.Next, Events: len(found)})
			}
		}
	}
	return step, nil
}

// PruneIndex deletes the rows whose events have all expired.
func (l *Log) PruneIndex(ctx context.Context) error {
	oldest, err := l.CursorAt(ctx, time.Time{})
	if err != nil {
		return err
	}
	for from := indexPrefix; ; {
		rows, err := db.View(ctx, l.db, func(r db.Reader) ([]engine.Record, error) {
			return db.Records(r, indexRows.Name(), engine.Range{Prefix: indexPrefix, From: from, Limit: engine.MaxWrites})
		})
		if err != nil || len(rows) == 0 {
			return err
		}
		var expired []string
		for _, row := range rows {
			keyID, _, _ := strings.Cut(strings.TrimPrefix(row.Key, indexPrefix), "/")
			if row.Key <= indexKey(keyID, oldest) {
				expired = append(expired, row.Key)
				from = db.After(row.Key)
			} else {
				from = indexPrefix + keyID + "0" // the key's other rows are newer still, and "0" follows "/"
			}
		}
		if err := db.InBatches(engine.Reclaiming(ctx), l.db, expired, engine.MaxWrites, indexRows.Delete); err != nil {
			return err
		}
	}
}
