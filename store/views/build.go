package views

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
	"feedweir/store/views/query"
)

const states = db.Table[state](engine.ViewStates)

// A state says what a view's window was made from. It is committed with the
// window, so a build may be repeated, or run on any node.
type state struct {
	Members map[string]member `cbor:"members"` // by id
	Lost    []LostSource      `cbor:"lost,omitempty"`
	// Format is that of a view that merges. It is chosen once, as some readers lose their place when it changes.
	Format document.Format `cbor:"format,omitempty"`

	// The definition's counts and query when the view was last built.
	Edits   int    `cbor:"edits,omitempty"`
	Refills int    `cbor:"refills,omitempty"`
	Query   string `cbor:"query,omitempty"`
	// QuerySince is when the query last changed; zero if it never has.
	QuerySince feeds.Version `cbor:"query_since,omitempty"`

	legacyState
}

type member struct {
	Title   string `cbor:"1,keyasint,omitempty"`
	Fetched bool   `cbor:"2,keyasint,omitempty"` // its first document has been taken in
	// Until is set once the feed is merged into another source. Its entries up to then stay, and later ones come from that.
	Until feeds.Version `cbor:"3,keyasint,omitempty"`
	// HistoryChanged is that of the feed's edition, as the view last saw it.
	HistoryChanged feeds.Version `cbor:"4,keyasint,omitempty"`
}

// A build works out a view's next window, within one snapshot.
type build struct {
	*history.Snapshot
	reader  db.Reader
	now     time.Time
	version feeds.Version
	// horizon is the most entries that a search of the sources looks at.
	horizon int

	view   definition
	named  map[string]bool
	query  *query.Query
	state  state
	stored *history.Stored
	window []history.Entry // as it is stored

	candidates map[document.Sum]*candidate
	sources    []feeds.Feed     // those that were looked at
	logEnd     changelog.Cursor // how far readLog has read
	allSources bool             // which are all

	redefined bool // all of its entries are to be judged again
	changed   bool // readers get a new version
	dirty     bool // the state has changed
	amended   bool // so has the definition
	private   bool

	historyChanged bool // the view's history has, whether or not its window does
}

const buildHorizon = 50_000

func newBuild(r db.Reader, now time.Time) *build {
	return &build{Snapshot: history.NewSnapshot(r), reader: r, now: now, horizon: buildHorizon, candidates: map[document.Sum]*candidate{}}
}

// refresh brings a view up to date, and returns the build that did.
func (k *Keeper) refresh(ctx context.Context, id string, todo *backlog) (*build, error) {
	turn, _ := k.building.LoadOrStore(id, new(sync.Mutex))
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()
	for {
		var update *history.Update
		b, err := db.View(ctx, k.db, func(r db.Reader) (*build, error) {
			b := newBuild(r, k.db.Now())
			if err := b.load(id); err != nil {
				return nil, err
			}
			draft, err := b.run(todo)
			if err == nil && (draft.Dirty || b.dirty || b.historyChanged || b.turnsPrivate()) {
				update = b.stored.Prepare(draft, k.db.Steady())
			}
			return b, err
		})
		if err == nil && update != nil {
			err = k.store(ctx, b, update)
		}
		if errors.Is(err, history.ErrOvertaken) {
			continue
		} else if err != nil {
			return nil, err
		}
		return b, nil
	}
}

// load reads a view's records.
func (b *build) load(id string) error {
	feed, err := catalog.Get(b.reader, id)
	if err != nil {
		return err
	}
	view, err := definitions.Get(b.reader, id)
	if err != nil {
		return err
	}
	return b.open(feed, view)
}

// open reads what is stored of a view. What is damaged is built again from the sources.
func (b *build) open(feed feeds.Feed, view definition) (err error) {
	b.view = view
	b.version = feed.Edition.NextVersion(b.now)
	b.query, err = query.ParseSaved(view.Query)
	if err != nil {
		return err
	}
	b.state, err = db.OrZero(states.Get(b.reader, feed.ID))
	if err != nil {
		return err
	}
	err = b.openEntries(feed)
	if errors.Is(err, db.ErrDamaged) {
		feed.Edition.Size = 0
		err = b.openEntries(feed)
	}
	if err != nil {
		return err
	}
	if err := b.convertLegacy(); err != nil {
		return err
	}
	b.named = make(map[string]bool, len(b.view.Feeds))
	for _, id := range b.view.Feeds {
		b.named[id] = true
	}
	b.noteDefinition()
	return nil
}

func (b *build) openEntries(feed feeds.Feed) (err error) {
	b.stored, err = b.Open(feed)
	if err == nil {
		b.window, err = b.stored.Window()
	}
	return err
}

// noteDefinition compares the definition with the one that the view was last built from.
func (b *build) noteDefinition() {
	s := &b.state
	first := s.Members == nil
	refill := first || !b.stored.Feed.HasCopy() || s.Refills != b.view.Refills
	if !refill && s.Edits == b.view.Edits {
		return
	}
	if first {
		s.Members = map[string]member{}
	} else if s.Query != b.view.Query {
		s.QuerySince = b.version
	}
	for id, m := range s.Members {
		m.Fetched = m.Fetched && !refill
		s.Members[id] = m
	}
	s.Edits = b.view.Edits
	s.Refills = b.view.Refills
	s.Query = b.view.Query
	s.Lost = nil
	b.redefined = true
	b.changed = true
	b.dirty = true
}

// run decides on all that has changed.
func (b *build) run(todo *backlog) (*history.Draft, error) {
	if b.redefined || todo.reread {
		var err error
		todo, err = b.readLog(todo)
		if err != nil {
			return nil, err
		}
	}
	joined, left, err := b.updateMembers(todo)
	if err != nil {
		return nil, err
	}
	for i := range b.sources {
		b.follow(&b.sources[i], todo)
	}
	b.rejudgeStored(left)
	b.offerListed(joined)
	b.dropDuplicates(b.inPlay())
	if err := b.offerSubstitutes(); err != nil {
		return nil, err
	}
	draft, err := b.compose()
	return draft, cmp.Or(b.Err(), err)
}

func (b *build) turnsPrivate() bool { return b.private && !b.stored.Feed.Private() }

// store commits a build.
func (k *Keeper) store(ctx context.Context, b *build, update *history.Update) error {
	id := b.view.ID
	title, site := b.view.Name, ""
	if only := b.onlySource(); only != nil {
		title = only.Edition.Title
		site = only.Edition.SiteURL
	}
	return k.commit(ctx, &b.stored.Feed, func(t *db.Tx, feed *feeds.Feed) error {
		if b.turnsPrivate() { // for good, as its history is
			feed.Settings.Private = true
		}
		err := update.Commit(t, feed, new(feeds.Journal))
		if b.dirty {
			err = errors.Join(err, states.Put(t, id, b.state), dropLegacyClaims(t, id))
		}
		if b.amended {
			err = errors.Join(err, definitions.Put(t, id, b.view), logRedefined(t, id))
		}
		feed.Edition.Title = title
		feed.Edition.SiteURL = site
		return err
	})
}
