package history

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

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

// ErrOvertaken means that another document was stored while this one was prepared.
var ErrOvertaken = errors.New("overtaken by another document")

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
		if !errors.Is(err, ErrOvertaken) {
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
	earlier, err := db.View(ctx, h.db, func(r db.Reader) (*Stored, error) { return in.open(r, id) })
	if earlier == nil || err != nil {
		return &Update{}, err // if the feed is missing, the commit finds the same
	}
	// No snapshot is held meanwhile, as PostgreSQL ends one that idles.
	in.doc, err = document.Reparse(in.raw, in.Source, earlier.memos())
	if err != nil {
		return &Update{Result: diff.Result{Change: feeds.Change{Rejected: err}}}, nil
	}
	if in.doc.Truncated && !earlier.Feed.HasCopy() && !in.pushed {
		in.doc = document.Salvage(in.doc, in.raw, in.Source)
	}
	in.doc.Truncated = in.doc.Truncated || in.Partial
	update, err := h.prepareWith(ctx, id, earlier, func(s *Stored) (*Update, error) { return in.compare(s, h) })
	if errors.Is(err, errNoFeed) {
		return &Update{}, nil
	}
	return update, err
}

// open returns the feed with its window loaded, or nil if it is missing or the document is the one that it last had.
func (in *incoming) open(r db.Reader, id string) (*Stored, error) {
	feed, err := db.OrNil(catalog.Get(r, id))
	if feed == nil {
		return nil, err
	}
	in.Source.Charset = feed.Settings.Charset
	if !in.pushed {
		in.sum = in.digest()
		if feed.HasCopy() && in.sum == cmp.Or(feed.Edition.CutSum, feed.Edition.Original.Sum) {
			return nil, nil
		}
	}
	stored, err := NewSnapshot(r).Open(*feed)
	if err == nil {
		err = stored.loadWindow()
	}
	if errors.Is(err, db.ErrDamaged) {
		return &Stored{Feed: *feed}, nil // prepareWith meets that again, and deals with it
	}
	return stored, err
}

var errNoFeed = fmt.Errorf("the feed is %w", db.ErrNotFound)

// prepareWith works out an update in a snapshot. A window that proves damaged is dropped, and the caller must try again.
// Earlier, unless nil, is what another snapshot has read of the feed.
func (h *History) prepareWith(ctx context.Context, id string, earlier *Stored, prepare func(*Stored) (*Update, error)) (*Update, error) {
	var feed feeds.Feed
	update, err := db.View(ctx, h.db, func(r db.Reader) (_ *Update, err error) {
		feed, err = catalog.Get(r, id)
		if db.Missing(err) {
			return nil, errNoFeed
		} else if err != nil {
			return nil, err
		}
		stored, err := NewSnapshot(r).reopen(feed, earlier)
		if err != nil {
			return nil, err
		}
		return prepare(stored)
	})
	if errors.Is(err, db.ErrDamaged) && feed.HasCopy() {
		return nil, cmp.Or(h.discardDamaged(ctx, &feed), ErrOvertaken)
	}
	return update, err
}

// change stores an update that no document brought. Prepare may run more than once.
func (h *History) change(ctx context.Context, id string, prepare func(*Stored) (*Update, error)) (*Update, error) {
	for {
		update, err := h.prepareWith(ctx, id, nil, prepare)
		if err == nil && update.edition != nil {
			err = h.db.Update(ctx, func(t *db.Tx) error { return h.commit(t, id, update) })
		}
		if !errors.Is(err, ErrOvertaken) {
			return update, err
		}
	}
}

func (h *History) commit(t *db.Tx, id string, u *Update) error {
	if len(u.Posts) == 0 {
		_, err := h.feeds.Change(t, id, func(feed *feeds.Feed) error { return u.Commit(t, feed, new(feeds.Journal)) })
		return err
	}
	_, err := h.feeds.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error { return u.Commit(t, feed, journal) })
	return err
}
