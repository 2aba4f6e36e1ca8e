package views

import (
	"context"
	"errors"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/internal/engine"
)

// legacyState is what only format version 2 stored, in which a view held a copy of each entry.
type legacyState struct {
	Sources map[string]legacyProgress `cbor:"sources,omitempty"`
}

type legacyProgress struct {
	_       struct{} `cbor:",toarray"`
	Seen    int64    // zero before the source's first document
	Dropped cbor.RawMessage
}

// members returns the sources of a state of either format.
func (s *state) members() map[string]member {
	if s.Sources == nil {
		return s.Members
	}
	members := make(map[string]member, len(s.Sources))
	for id, progress := range s.Sources {
		members[id] = member{Fetched: progress.Seen != 0}
	}
	return members
}

// convertLegacy ties the entries of a view of format version 2 to their sources'. Readers notice nothing.
func (b *build) convertLegacy() error {
	if b.state.Sources == nil {
		return nil
	}
	b.state.Members = b.state.members()
	b.state.legacyState = legacyState{}
	b.state.QuerySince = b.version
	b.dirty = true
	sources := map[document.Sum]string{}
	for id := range b.state.Members {
		sources[keyIn(id, document.Sum{})] = id
		feed, err := db.OrZero(catalog.Get(b.reader, id))
		if err != nil {
			return err
		}
		// A folder no longer brings a private feed, so the view comes to name those that it has.
		had := b.stored.Feed.Private() && feed.Private()
		if had && (feeds.FiledUnder(feed.Settings.Folders, b.view.Folders) || feed.IsMerged()) && !slices.Contains(b.view.Feeds, id) {
			b.view.Feeds = append(b.view.Feeds, id)
			b.amended = true
		}
	}
	for e := range b.stored.Scan(func(*history.PageInfo) bool { return true }) {
		if !e.HasBytes() {
			continue
		}
		var tag document.Sum
		copy(tag[:tagSize], e.Key[:])
		item := e.Fragment.Item()
		c := b.own(&e)
		c.Reference = history.Reference{Source: sources[tag]}
		if item.ID == replacedID(e.Key) {
			c.Reference.OwnID = item.ID
		}
		if b.view.merges() {
			c.Reference.ID = digest("id", item.ID)
		}
		if b.view.Dedupe {
			c.Reference.Story = storyOf(c.Reference.Source, &item, b.sharesLink(&c.Entry))
		}
	}
	return nil
}

func (b *build) sharesLink(e *history.Entry) bool {
	theirs, found := b.SourceEntry(e)
	return found && slices.Contains(b.Source(e.Reference.Source).Ledger().SharedLinks, theirs.Link)
}

// dropLegacyClaims deletes the ids and links that format version 2 kept apart from a view's entries.
func dropLegacyClaims(t *db.Tx, viewID string) error {
	records, err := db.Records(t, engine.ViewClaims, engine.Range{Prefix: viewID + "/"})
	for _, record := range records {
		err = errors.Join(err, t.Apply(db.Deletion(engine.ViewClaims, record.Key)))
	}
	return err
}

// Migrate converts the views that an earlier release stored. It may be killed at any point, or run on many nodes.
func (k *Keeper) Migrate(ctx context.Context) error {
	for v, err := range k.All(ctx) {
		var s state
		if err == nil {
			s, err = db.OrZero(states.Load(ctx, k.db, v.ID))
		}
		if err == nil && s.Sources != nil {
			_, err = db.OrZero(k.refresh(ctx, v.ID, new(backlog)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
