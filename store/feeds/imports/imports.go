// Package imports adds lists of feeds, in batches that survive a kill.
package imports

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	imports     = db.Table[Import](engine.Imports)       // "import/" and the id
	importLists = db.Table[[]ImportItem](engine.Imports) // "list/" and the id, until it is finished
	importSkips = db.Table[[]Skip](engine.Imports)       // "skips/", the id and a batch's position

	batchSize   = db.BatchSize / 2 // an item may write two feeds
	keptImports = 7 * 24 * time.Hour
)

// TopicImports says that an import began or finished.
const TopicImports = db.Topic(engine.Imports)

// An Importer has the operations on imports.
type Importer struct {
	db    *db.DB
	feeds *catalog.Writer
}

// New returns the importer of a database.
func New(d *db.DB, feeds *catalog.Writer) *Importer { return &Importer{d, feeds} }

// An Import is the progress of adding a list of feeds.
type Import struct {
	ID       string    `cbor:"id"`
	Began    time.Time `cbor:"began"`
	Finished time.Time `cbor:"finished,omitzero"`

	Items   int `cbor:"items"`
	Done    int `cbor:"done"` // of Items
	Added   int `cbor:"added"`
	Known   int `cbor:"known"`
	Skipped int `cbor:"skipped"` // of Items, and lines that never became one
}

// An ImportItem is one feed of a list.
type ImportItem struct {
	Line int `cbor:"1,keyasint"`
	// FeedID names a feed by its address here. Otherwise Address does. With both,
	// a feed that is not here is added under that id, which its readers have.
	FeedID  string        `cbor:"2,keyasint,omitempty"`
	Address feeds.Address `cbor:"3,keyasint,omitzero"`
	Title   string        `cbor:"4,keyasint,omitempty"`
	SiteURL string        `cbor:"5,keyasint,omitempty"`
	Folders [][]string    `cbor:"6,keyasint,omitempty"`
}

// A Skip is a line of a list that gave no feed.
type Skip struct {
	Line  int    `cbor:"1,keyasint"`
	Name  string `cbor:"2,keyasint,omitempty"` // a title or host, to find it by
	Cause string `cbor:"3,keyasint"`
}

// BeginImport stores a list for FinishImport, with the lines already found unusable.
func (m *Importer) BeginImport(ctx context.Context, items []ImportItem, skips []Skip) (Import, error) {
	job := Import{ID: feeds.NewID(), Began: m.db.Now(), Items: len(items), Skipped: len(skips)}
	list, err := importLists.Prepare("list/"+job.ID, items, time.Time{})
	if err != nil {
		return job, err
	}
	busiest := busiestHosts(items)
	return job, m.db.Update(ctx, func(t *db.Tx) error {
		t.Signal(TopicImports, job.ID)
		return errors.Join(t.Apply(list), saveSkips(t, job.ID, -1, skips), noteHosts(t, job.ID, busiest), imports.Put(t, "import/"+job.ID, job))
	})
}

// Get returns an import. It is forgotten a week after it finished.
func (m *Importer) Get(ctx context.Context, id string) (Import, error) {
	return imports.Load(ctx, m.db, "import/"+id)
}

// All visits every import.
func (m *Importer) All(ctx context.Context) iter.Seq2[Import, error] {
	return imports.Walk(ctx, m.db, "import/")
}

// ImportSkips returns the lines that an import has skipped so far, in order.
func (m *Importer) ImportSkips(ctx context.Context, id string) ([]Skip, error) {
	var all []Skip
	for skips, err := range importSkips.Walk(ctx, m.db, "skips/"+id+"/") {
		if err != nil {
			return nil, err
		}
		all = append(all, skips...)
	}
	slices.SortStableFunc(all, func(a, b Skip) int { return cmp.Compare(a.Line, b.Line) })
	return all, nil
}

// FinishImport enrols what is left of an import. Each batch commits with the
// progress, so it may be killed at any point, or run on many nodes at once.
func (m *Importer) FinishImport(ctx context.Context, id string) error {
	items, err := importLists.Load(ctx, m.db, "list/"+id)
	if db.Missing(err) {
		return m.db.Update(ctx, func(t *db.Tx) error { return abandon(t, id) })
	}
	for finished := false; err == nil && !finished; {
		err = m.db.Update(ctx, func(t *db.Tx) error {
			job, err := imports.Lock(t, "import/"+id)
			if errors.Is(err, db.ErrDamaged) {
				job = Import{ID: id, Began: t.Now, Items: len(items)} // an item is safe to repeat
				err = nil
			}
			if err == nil && job.Finished.IsZero() {
				err = m.importBatch(t, &job, items[job.Done:min(job.Done+batchSize, len(items))])
			}
			finished = !job.Finished.IsZero()
			return err
		})
	}
	return err
}

// abandon ends an import whose list cannot be read, unless it has finished.
func abandon(t *db.Tx, id string) error {
	job, err := db.OrNil(imports.Lock(t, "import/"+id))
	if job == nil || !job.Finished.IsZero() {
		return err
	}
	left := job.Items - job.Done
	cause := fmt.Sprintf("the stored list is damaged, so its last %d feeds were not added; import the file again", left)
	if err := saveSkips(t, id, job.Done, []Skip{{Cause: cause}}); err != nil {
		return err
	}
	job.Done = job.Items
	job.Skipped += left
	return finish(t, job)
}

func (m *Importer) importBatch(t *db.Tx, job *Import, items []ImportItem) error {
	var skips []Skip
	for _, item := range items {
		created, cause, err := m.importItem(t, item)
		switch {
		case err != nil:
			return err
		case cause != "":
			skips = append(skips, Skip{item.Line, cmp.Or(feeds.HostOf(item.Address.URL), item.Title), cause})
		case created:
			job.Added++
		default:
			job.Known++
		}
	}
	if err := saveSkips(t, job.ID, job.Done, skips); err != nil {
		return err
	}
	job.Done += len(items)
	job.Skipped += len(skips)
	if job.Done < job.Items {
		return imports.Put(t, "import/"+job.ID, *job)
	}
	return finish(t, job)
}

func finish(t *db.Tx, job *Import) error {
	job.Finished = t.Now
	t.Signal(TopicImports, job.ID)
	return errors.Join(importLists.Delete(t, "list/"+job.ID), imports.PutDue(t, "import/"+job.ID, *job, t.Now.Add(keptImports)))
}

// importItem returns a cause if it skipped the item.
func (m *Importer) importItem(t *db.Tx, item ImportItem) (created bool, cause string, err error) {
	named, err := db.OrNil(catalog.Named(t, item.FeedID))
	switch {
	case err != nil:
		return false, "", err
	case feeds.IsView(item.FeedID):
		return false, "it is a view, not a feed", nil
	case named != nil:
		return false, "", m.file(t, named, item)
	case item.Address.URL == "":
		return false, "it is an address of this feedweir, but no feed has it any more", nil
	}
	id, err := catalog.LockAddress(t, item.Address, feeds.Request{})
	if err != nil {
		return false, "", err
	}
	known, err := db.OrNil(catalog.Get(t, id))
	switch {
	case err != nil:
		return false, "", err
	case known != nil && !known.Stray():
		if item.FeedID != "" {
			err = m.feeds.AddID(t, known, item.FeedID)
		}
		return false, "", cmp.Or(err, m.file(t, known, item))
	}
	// Enrolling past the limit would fail the whole batch.
	if full, err := m.feeds.Full(t); err != nil || full {
		return false, catalog.ErrFull.Error(), err
	}
	settings := feeds.Settings{Title: item.Title, SiteURL: item.SiteURL, Folders: item.Folders}
	feed, created, err := m.feeds.EnrolAs(t, cmp.Or(item.FeedID, feeds.NewID()), catalog.Enrolment{Address: item.Address, Settings: settings, Kept: true})
	if err == nil && item.FeedID != "" && feed.ID != item.FeedID {
		err = m.feeds.AddID(t, &feed, item.FeedID)
	}
	return created, "", err
}

func (m *Importer) file(t *db.Tx, feed *feeds.Feed, item ImportItem) error {
	_, err := m.feeds.Change(t, cmp.Or(feed.Follows.ID, feed.ID), item.file)
	return err
}

// file adds what a list knows to a feed, and overwrites nothing.
func (item ImportItem) file(feed *feeds.Feed) error {
	feed.Kept = true
	feed.Sharing.Join()
	settings := &feed.Settings
	if settings.Title == "" && item.Title != feed.Title() {
		settings.Title = item.Title
	}
	if settings.SiteURL == "" && item.SiteURL != feed.Edition.SiteURL {
		settings.SiteURL = item.SiteURL
	}
	settings.Folders = feeds.JoinFolders(settings.Folders, item.Folders)
	return nil
}

func saveSkips(t *db.Tx, id string, position int, skips []Skip) error {
	if len(skips) == 0 {
		return nil
	}
	return importSkips.PutDue(t, fmt.Sprintf("skips/%s/%d", id, position), skips, t.Now.Add(keptImports))
}
