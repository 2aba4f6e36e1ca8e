package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"feedweir/store/internal/engine"
)

const (
	imports     = table[Import](engine.Imports)       // "import/" and the id
	importLists = table[[]ImportItem](engine.Imports) // "list/" and the id, until it is finished
	importSkips = table[[]Skip](engine.Imports)       // "skips/", the id and a batch's position

	keptImports = 7 * 24 * time.Hour
)

// TopicImports says that an import began or finished.
const TopicImports = Topic(engine.Imports)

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
	// FeedID names a feed by its address here. Otherwise Address does.
	FeedID  string     `cbor:"2,keyasint,omitempty"`
	Address Address    `cbor:"3,keyasint,omitzero"`
	Title   string     `cbor:"4,keyasint,omitempty"`
	SiteURL string     `cbor:"5,keyasint,omitempty"`
	Folders [][]string `cbor:"6,keyasint,omitempty"`
}

// A Skip is a line of a list that gave no feed.
type Skip struct {
	Line  int    `cbor:"1,keyasint"`
	Name  string `cbor:"2,keyasint,omitempty"` // a title or host, to find it by
	Cause string `cbor:"3,keyasint"`
}

// BeginImport stores a list for FinishImport, with the lines already found unusable.
func (s *Store) BeginImport(ctx context.Context, items []ImportItem, skips []Skip) (Import, error) {
	job := Import{ID: strings.ToLower(rand.Text()), Began: s.Now(), Items: len(items), Skipped: len(skips)}
	list, err := importLists.prepare("list/"+job.ID, items, time.Time{})
	if err != nil {
		return job, err
	}
	return job, s.update(ctx, func(t *txn) error {
		t.announce(TopicImports, job.ID)
		return errors.Join(t.apply(list), t.saveSkips(job.ID, -1, skips), imports.put(t, "import/"+job.ID, job))
	})
}

// Import returns an import. It is forgotten a week after it finished.
func (s *Store) Import(ctx context.Context, id string) (Import, error) {
	return imports.fetch(ctx, s, "import/"+id)
}

// Imports visits every import.
func (s *Store) Imports(ctx context.Context) iter.Seq2[Import, error] {
	return imports.walk(ctx, s, "import/")
}

// ImportSkips returns the lines that an import has skipped so far, in order.
func (s *Store) ImportSkips(ctx context.Context, id string) ([]Skip, error) {
	var all []Skip
	for skips, err := range importSkips.walk(ctx, s, "skips/"+id+"/") {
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
func (s *Store) FinishImport(ctx context.Context, id string) error {
	items, err := importLists.fetch(ctx, s, "list/"+id)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	for finished := false; err == nil && !finished; {
		err = s.update(ctx, func(t *txn) error {
			job, err := imports.lock(t, "import/"+id)
			if err == nil && job.Finished.IsZero() {
				err = s.importBatch(t, &job, items[job.Done:min(job.Done+feedsPerTxn, len(items))])
			}
			finished = !job.Finished.IsZero()
			return err
		})
	}
	return err
}

func (s *Store) importBatch(t *txn, job *Import, items []ImportItem) error {
	var skips []Skip
	for _, item := range items {
		created, cause, err := s.importItem(t, item)
		switch {
		case err != nil:
			return err
		case cause != "":
			skips = append(skips, Skip{item.Line, cmp.Or(hostOfNormal(item.Address.URL), item.Title), cause})
		case created:
			job.Added++
		default:
			job.Known++
		}
	}
	if err := t.saveSkips(job.ID, job.Done, skips); err != nil {
		return err
	}
	job.Done, job.Skipped = job.Done+len(items), job.Skipped+len(skips)
	if job.Done < job.Items {
		return imports.put(t, "import/"+job.ID, *job)
	}
	job.Finished = t.now
	t.announce(TopicImports, job.ID)
	return errors.Join(importLists.delete(t, "list/"+job.ID), imports.putDue(t, "import/"+job.ID, *job, t.now.Add(keptImports)))
}

// importItem returns a cause if it skipped the item.
func (s *Store) importItem(t *txn, item ImportItem) (created bool, cause string, err error) {
	id := item.FeedID
	if id == "" {
		id, err = orZero(addresses.lock(t, addressKey(item.Address.URL, item.Address.withCredentials(Request{}))))
		if err != nil {
			return false, "", err
		}
	}
	if id != "" {
		feed, err := feeds.get(t, id)
		switch {
		case errors.Is(err, ErrNotFound):
			return false, "it is an address of this feedweir, but no feed has it any more", nil
		case err != nil:
			return false, "", err
		case !feed.Stray() || item.FeedID != "":
			_, err = t.changeFeed(id, item.file)
			return false, "", err
		}
	}
	// Enrolling past the limit would fail the whole batch.
	count, err := orZero(census.get(t, censusKey))
	if err != nil || (s.options.MaxFeeds > 0 && count >= s.options.MaxFeeds) {
		return false, ErrFull.Error(), err
	}
	settings := Settings{Title: item.Title, SiteURL: item.SiteURL, Folders: item.Folders}
	_, created, err = s.enrol(t, Enrolment{Address: item.Address, Settings: settings, Kept: true})
	return created, "", err
}

// file adds what a list knows to a feed, and overwrites nothing.
func (item ImportItem) file(feed *Feed) error {
	feed.Kept = true
	settings := &feed.Settings
	if settings.Title == "" && item.Title != feed.Title() {
		settings.Title = item.Title
	}
	if settings.SiteURL == "" && item.SiteURL != feed.Edition.SiteURL {
		settings.SiteURL = item.SiteURL
	}
	for _, folder := range item.Folders {
		if !slices.ContainsFunc(settings.Folders, func(filed []string) bool { return slices.Equal(filed, folder) }) {
			settings.Folders = append(slices.Clip(settings.Folders), folder)
		}
	}
	return nil
}

func (t *txn) saveSkips(id string, position int, skips []Skip) error {
	if len(skips) == 0 {
		return nil
	}
	return importSkips.putDue(t, fmt.Sprintf("skips/%s/%d", id, position), skips, t.now.Add(keptImports))
}
