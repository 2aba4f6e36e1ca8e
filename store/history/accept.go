package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history/diff"
)

// Content is a document's bytes. They are loaded only once there is memory to spare.
type Content interface {
	Size() int64
	Bytes() ([]byte, error)
}

// Bytes is Content that is in memory already.
type Bytes []byte

// Size returns the length.
func (b Bytes) Size() int64 { return int64(len(b)) }

// Bytes returns b.
func (b Bytes) Bytes() ([]byte, error) { return b, nil }

// An Arrival is a document that a poll or a push brought.
type Arrival struct {
	Content Content
	Source  document.Source
	// Hubs and Self come from a poll's Link headers, which outrank the body's links.
	Hubs []string
	Self string
	// Partial says that the document may only add entries, as it came with an error status.
	Partial bool
}

// errOvertaken means that another document was stored while this one was prepared.
var errOvertaken = errors.New("overtaken by another document")

// Accept takes in a polled or pushed document, and calls commit in the
// transaction that is to store it. The slow part, parsing and comparing,
// happens before that, and is repeated if another document got in first.
func Accept(ctx context.Context, h *History, id string, arrival *Arrival, pushed bool, commit func(*db.Tx, *Update) error) error {
	release, err := h.budget.acquire(ctx, arrival.Content.Size())
	if err != nil {
		return err
	}
	defer release()
	raw, err := arrival.Content.Bytes()
	if err != nil {
		return fmt.Errorf("load the document: %w", err)
	}
	for {
		update, err := h.prepare(ctx, id, incoming{Arrival: *arrival, pushed: pushed, raw: raw})
		if err == nil {
			err = h.db.Update(ctx, func(t *db.Tx) error { return commit(t, update) })
		}
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// An incoming is an arrival as it is loaded and parsed.
type incoming struct {
	Arrival
	pushed bool
	raw    []byte
	sum    document.Sum // of a poll: all that its result depends on
	doc    *document.Document
}

func (in *incoming) digest() document.Sum {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q %q %q%s\n", in.Source.URL, in.Source.ContentType, in.Hubs, in.Self, in.Source.Charset)
	digest.Write(in.raw)
	return document.Sum(digest.Sum(nil))
}

func (h *History) prepare(ctx context.Context, id string, in incoming) (*Update, error) {
	feed, err := db.View(ctx, h.db, func(r db.Reader) (feeds.Feed, error) { return catalog.Get(r, id) })
	if db.Missing(err) {
		return &Update{}, nil // the commit finds the same
	} else if err != nil {
		return nil, err
	}
	if in.Source.Charset = feed.Settings.Charset; !in.pushed {
		if in.sum = in.digest(); feed.HasCopy() && in.sum == cmp.Or(feed.Edition.CutSum, feed.Edition.Original.Sum) {
			return &Update{}, nil
		}
	}
	if in.doc, err = document.Parse(in.raw, in.Source); err != nil {
		return &Update{Result: diff.Result{Change: feeds.Change{Rejected: err}}}, nil
	}
	stored, err := db.View(ctx, h.db, func(r db.Reader) (diff.Stored, error) { return readComparable(r, id, in.Source) })
	switch {
	case errors.Is(err, db.ErrNotFound):
		return &Update{}, nil
	case errors.Is(err, db.ErrDamaged):
		return nil, cmp.Or(h.discardDamaged(ctx, &feed), errOvertaken)
	case err != nil:
		return nil, err
	}
	if in.doc.Truncated && !stored.Feed.HasCopy() && !in.pushed {
		in.doc = document.Salvage(in.doc, in.raw, in.Source)
	}
	in.doc.Truncated = in.doc.Truncated || in.Partial
	var failure error
	stored.Archived = h.archivedOf(ctx, &stored, &failure)
	update := in.compare(&stored, h.db.Now())
	return update, failure
}

// readComparable reads what is stored of a feed, with digests as a document from a source would have them.
func readComparable(r db.Reader, id string, source document.Source) (diff.Stored, error) {
	feed, err := catalog.Get(r, id)
	if err != nil {
		return diff.Stored{}, err
	}
	stored, err := ReadStored(r, feed)
	if err != nil || !feed.HasCopy() || !stored.Ledger.Outdated(source.Charset) {
		return stored, err
	}
	raw, err := db.OrZero(readOriginal(r, &feed))
	source.ContentType = feed.Edition.Original.ContentType
	if original, unreadable := document.Parse(raw, source); unreadable == nil {
		stored.Ledger.Reread(original.Entries, source.Charset)
	}
	return stored, err
}

// archivedOf returns a diff.Stored's Archived. It is seldom called, so it reads
// the archive only then: once, for all the entries that the ledger remembers.
func (h *History) archivedOf(ctx context.Context, stored *diff.Stored, failure *error) func(document.Sum) document.Fragment {
	all := sync.OnceValue(func() map[document.Sum]document.Fragment {
		wanted, found := map[document.Sum]bool{}, map[document.Sum]document.Fragment{}
		for _, departed := range stored.Ledger.Departed {
			wanted[departed.Key] = true
		}
		_, *failure = db.View(ctx, h.db, func(r db.Reader) (none struct{}, _ error) {
			return none, findArchived(r, batchesBackFrom(stored.Feed.ID, stored.Feed.Edition.Version), wanted, found)
		})
		return found
	})
	return func(key document.Sum) document.Fragment { return all()[key] }
}
