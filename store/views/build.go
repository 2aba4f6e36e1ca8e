package views

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
	"feedweir/store/views/query"
)

const states = db.Table[state](engine.ViewStates)

// A state says what a view's document was made from. It is committed with the
// document, so a build may be repeated, or run on any node.
type state struct {
	Sources map[string]progress `cbor:"sources"`
	// Format is that of a view that merges. It is chosen once, as some readers lose their place when it changes.
	Format document.Format `cbor:"format,omitempty"`
	Merges bool            `cbor:"merges,omitempty"`

	Query   string `cbor:"query,omitempty"`
	Dedupe  bool   `cbor:"dedupe,omitempty"`
	Refills int    `cbor:"refills,omitempty"`
}

// progress is how far a view has followed one source.
type progress struct {
	_    struct{}      `cbor:",toarray"`
	Seen feeds.Version // zero before the source's first document
	// Dropped lists the source's current entries that the query dropped, as an edit may yet make them match.
	Dropped []uint64
}

// A backlog is what the log has told of since a view was last built.
type backlog struct {
	everything bool // any source may have changed, joined or left
	skipped    bool // part of the log went unread, so the rest cannot tell what is not news
	feeds      map[string]*logged
}

// logOf returns all that the log says of a feed since the last build, or nil.
func (b *backlog) logOf(feedID string) *logged {
	if b.skipped {
		return nil
	}
	return b.feeds[feedID]
}

// logged is what the log says of one feed.
type logged struct {
	through feeds.Version
	news    map[document.Sum]bool // the other entries that came up to then are old posts
}

// A build works out a view's next document, within one snapshot.
type build struct {
	reader  db.Reader
	now     time.Time
	version feeds.Version

	view   definition
	named  map[string]bool
	query  *query.Query
	state  state
	old    diff.Stored
	claims *claims

	window              map[document.Sum]*piece
	departed, retracted map[document.Sum]bool // as the old ledger has them
	news                []*piece
	others              shortlist // offered by sources that join, and old posts that came back
	admitted            []*piece  // those of both that are no duplicates
	only                *source   // of a view that filters one feed

	next    diff.Result
	changed bool // readers get a new version
	dirty   bool // the state has changed
	private bool
}

// refresh brings a view up to date, and returns its sources.
func (k *Keeper) refresh(ctx context.Context, id string, todo *backlog) (sources []string, _ error) {
	turn, _ := k.building.LoadOrStore(id, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	for {
		b, err := db.View(ctx, k.db, func(r db.Reader) (*build, error) {
			b := &build{reader: r, now: k.db.Now()}
			return b, b.run(id, todo)
		})
		if err == nil {
			err = k.store(ctx, b)
		}
		if errors.Is(err, errOvertaken) {
			continue
		} else if err != nil {
			return nil, err
		}
		return slices.Collect(maps.Keys(b.state.Sources)), nil
	}
}

func (b *build) run(id string, todo *backlog) error {
	if err := b.load(id); err != nil {
		return err
	}
	if b.state.Query != b.view.Query || b.state.Dedupe != b.view.Dedupe {
		b.sift()
	}
	feeds, gone, err := b.concerned(todo)
	if err != nil {
		return err
	}
	if b.view.merges() && b.state.Format == 0 {
		b.state.Format = formatFor(feeds)
	}
	for _, id := range gone {
		b.leave(id)
	}
	for i := range feeds {
		if err := b.follow(&feeds[i], todo.logOf(feeds[i].ID)); err != nil {
			return err
		}
	}
	b.admit()
	b.compose()
	return b.claims.err
}

// load reads a view's records. What is damaged is built again from the sources.
func (b *build) load(id string) (err error) {
	feed, err := catalog.Get(b.reader, id)
	if err != nil {
		return err
	}
	if b.view, err = definitions.Get(b.reader, id); err != nil {
		return err
	}
	if b.query, err = query.Parse(b.view.Query); err != nil {
		return err
	}
	if b.state, err = db.OrZero(states.Get(b.reader, id)); err != nil {
		return err
	}
	if b.old, err = history.ReadStored(b.reader, feed); errors.Is(err, db.ErrDamaged) {
		b.old, feed.Edition.Size = diff.Stored{Feed: feed}, 0
	} else if err != nil {
		return err
	}
	b.version, b.claims, b.named = diff.NextVersion(&feed, b.now), newClaims(b.reader, id, b.now), map[string]bool{}
	for _, id := range b.view.Feeds {
		b.named[id] = true
	}
	b.next.Ledger, b.departed, b.retracted = b.old.Ledger, b.old.Ledger.DepartedKeys(), b.old.Ledger.RetractedKeys()
	b.window = make(map[document.Sum]*piece, len(b.old.Ledger.Entries))
	for i, line := range b.old.Ledger.Entries {
		b.window[line.Key] = &piece{Entry: line, fragment: b.old.Body.Entry(i)}
	}
	if b.others.room = b.view.room(); feed.Edition.Version == 0 {
		b.others.room.entries += seededEntries
		b.others.room.bytes += seededBytes
	}
	if !feed.HasCopy() || b.state.Sources == nil || b.state.Merges != b.view.merges() {
		b.startOver()
	}
	if b.state.Refills != b.view.Refills {
		for id := range b.state.Sources {
			b.state.Sources[id] = progress{}
		}
		b.state.Refills, b.dirty = b.view.Refills, true
	}
	return nil
}

func (b *build) startOver() {
	b.state = state{Sources: map[string]progress{}, Format: b.state.Format, Merges: b.view.merges()}
	b.changed, b.dirty = true, true
	b.withdrawAll(func(*piece) bool { return true })
}

// concerned returns the sources to look at, and the ids of the feeds that have ceased to be sources.
func (b *build) concerned(todo *backlog) (sources []feeds.Feed, gone []string, err error) {
	var feeds []feeds.Feed
	ids := slices.Sorted(maps.Keys(todo.feeds))
	// What load or sift changed may concern any source, and a filtered feed gives its frame.
	if todo.everything || b.dirty || !b.view.merges() {
		if feeds, err = sourcesOf(b.reader, &b.view.View); err != nil {
			return nil, nil, err
		}
		ids = slices.Sorted(maps.Keys(b.state.Sources))
	}
	listed := make(map[string]bool, len(feeds))
	for i := range feeds {
		listed[feeds[i].ID] = true
	}
	for i := 0; i < len(ids); i++ {
		if id := ids[i]; !listed[id] {
			listed[id] = true
			switch feed, err := catalog.Get(b.reader, id); {
			case err == nil:
				feeds, ids = append(feeds, feed), append(ids, feed.Merged...)
			case errors.Is(err, db.ErrNotFound):
				gone = append(gone, id)
			case !errors.Is(err, db.ErrDamaged): // a damaged one keeps what it has contributed
				return nil, nil, err
			}
		}
	}
	for i := range feeds {
		if belongs, err := b.belongs(&feeds[i]); err != nil {
			return nil, nil, err
		} else if belongs {
			sources = append(sources, feeds[i])
		} else {
			gone = append(gone, feeds[i].ID)
		}
	}
	return sources, gone, nil
}

// store commits a build, if it has changed anything.
func (k *Keeper) store(ctx context.Context, b *build) error {
	id, turnsPrivate := b.view.ID, b.private && !b.old.Feed.Settings.Request.Private()
	if !b.changed && !b.dirty && !turnsPrivate {
		return nil
	}
	writes, err := b.claims.writes(b.owners())
	if err != nil {
		return err
	}
	state, err := states.Prepare(id, b.state, time.Time{})
	if err != nil {
		return err
	}
	update := history.NewUpdate(&b.old, &b.next, b.now)
	return k.commit(ctx, &b.old.Feed, func(t *db.Tx, feed *feeds.Feed) error {
		if turnsPrivate { // for good, as its history is
			feed.Settings.Request.Retired = id
		}
		if err := errors.Join(t.Apply(writes...), t.Apply(state), update.Commit(t, feed, new(feeds.Journal))); err != nil {
			return err
		}
		if b.only != nil {
			feed.Edition.Title, feed.Edition.SiteURL = b.only.Feed.Edition.Title, b.only.Feed.Edition.SiteURL
		} else {
			feed.Edition.Title, feed.Edition.SiteURL = b.view.Name, ""
		}
		return nil
	})
}
