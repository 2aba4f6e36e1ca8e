package lists

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/internal/engine"
	"feedweir/store/work"
)

// batchSize leaves room for an item to be enrolled, filed and recorded.
const batchSize = db.BatchSize / 3

// A version is applied in two phases. All is added before anything is taken
// away, so that a feed that changes folders is never out of the list's.
type phase int

const (
	settled phase = iota
	filing        // enrols the items, and adds their folders
	pruning       // takes away the folders that this version did not name
)

type progress struct {
	Version  int    `cbor:"version"`
	Phase    phase  `cbor:"phase,omitempty"`
	Filed    int    `cbor:"filed,omitempty"`  // items
	Pruned   string `cbor:"pruned,omitempty"` // the last member's key
	Deleting bool   `cbor:"deleting,omitempty"`
}

// Task is Finish as background work.
func (k *Keeper) Task() work.Task {
	return work.Task{Name: "lists", Topic: Topic, Every: time.Minute, Do: k.Finish}
}

// Finish applies what is left of every list. Each batch commits with the
// progress, so it may be killed at any point, or run on many nodes at once.
func (k *Keeper) Finish(ctx context.Context) error {
	var errs []error
	for list, err := range lists.Walk(ctx, k.db, "list/") {
		if err == nil && list.Busy() {
			err = k.finish(ctx, list)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// finish stops early if a newer version comes, whose signal brings another call.
func (k *Keeper) finish(ctx context.Context, begun List) error {
	// The list was read first, so if these are of a newer version, no batch uses them.
	version, err := db.OrZero(items.Load(ctx, k.db, "items/"+begun.Name))
	if err != nil {
		return err
	}
	return work.Batches(ctx, func(ctx context.Context) (bool, error) {
		return db.Commit(ctx, k.db, func(t *db.Tx) (done bool, _ error) {
			list, err := db.OrZero(lists.Lock(t, "list/"+begun.Name))
			if err != nil || !list.Busy() || list.Progress.Version != begun.Progress.Version {
				return true, err
			}
			return false, k.batch(t, &list, version)
		})
	})
}

func (k *Keeper) batch(t *db.Tx, list *List, version []imports.ImportItem) (err error) {
	if list.Progress.Phase == filing {
		err = k.fileBatch(t, list, version)
	} else {
		err = k.pruneBatch(t, list)
	}
	switch {
	case err != nil:
		return err
	case list.Busy():
		return lists.PutDue(t, "list/"+list.Name, *list, list.NextFetch)
	case list.Progress.Deleting:
		return lists.Delete(t, "list/"+list.Name)
	default:
		return save(t, list)
	}
}

func (k *Keeper) fileBatch(t *db.Tx, list *List, version []imports.ImportItem) error {
	rest := version[min(list.Progress.Filed, len(version)):]
	for _, item := range rest[:min(batchSize, len(rest))] {
		feed, cause, err := k.enrol(t, list, item)
		if feed != nil {
			err = k.file(t, list, feed, item)
		} else if cause != "" {
			list.skip(imports.Skip{Line: item.Line, Name: cmp.Or(feeds.HostOf(item.Address.URL), item.Title), Cause: cause})
		}
		if err != nil {
			return err
		}
		list.Progress.Filed++
	}
	switch {
	case len(rest) > batchSize:
		return nil
	case len(version) == 0 || list.Feeds == 0: // the first, if the stored items were damaged
		list.Problem = noFeeds
		list.Progress.Phase = settled
	default:
		list.Progress.Phase = pruning
	}
	return items.Delete(t, "items/"+list.Name)
}

// enrol returns an item's feed, or why it has none.
func (k *Keeper) enrol(t *db.Tx, list *List, item imports.ImportItem) (_ *feeds.Feed, cause string, _ error) {
	if feeds.IsView(item.FeedID) {
		return nil, "it is a view, not a feed", nil
	}
	if named, err := surviving(t, item.FeedID); err != nil || named != nil {
		return named, "", err
	}
	if item.Address.URL == "" {
		return nil, "it is an address of this feedweir, but no feed has it any more", nil
	}
	id, err := catalog.LockAddress(t, item.Address, feeds.Request{})
	if err != nil {
		return nil, "", err
	}
	if known, err := surviving(t, id); err != nil || (known != nil && !known.Stray()) {
		return known, "", err
	}
	// Enrolling past the limit would fail the whole batch.
	if full, err := k.feeds.Full(t); err != nil || full {
		return nil, catalog.ErrFull.Error(), err
	}
	settings := feeds.Settings{Title: item.Title, SiteURL: item.SiteURL, Folders: foldersOf(list, item)}
	feed, _, err := k.feeds.Enrol(t, catalog.Enrolment{Address: item.Address, Settings: settings, Kept: true})
	if err != nil {
		return nil, "", err
	}
	list.Added++
	return &feed, "", nil
}

func foldersOf(list *List, item imports.ImportItem) (folders [][]string) {
	for _, folder := range item.Folders {
		folders = append(folders, slices.Concat([]string{list.Name}, folder))
	}
	if folders == nil {
		return [][]string{{list.Name}}
	}
	return folders
}

func memberPrefix(list *List) string { return "member/" + list.Name + "/" }

// file adds an item's folders to its feed. The list's title replaces only one that the list gave.
func (k *Keeper) file(t *db.Tx, list *List, feed *feeds.Feed, item imports.ImportItem) error {
	key := memberPrefix(list) + feed.ID
	m, err := db.OrZero(members.Get(t, key))
	if err != nil {
		return err
	}
	formerTitle := m.Title
	if m.Version != list.Progress.Version { // else the feed is listed twice
		m = member{Version: list.Progress.Version, Title: item.Title}
		list.Feeds++
	}
	m.Folders = feeds.JoinFolders(m.Folders, foldersOf(list, item))
	err = k.changeSettings(t, feed, func(s *feeds.Settings) {
		s.Folders = feeds.JoinFolders(s.Folders, m.Folders)
		if formerTitle != "" && s.Title == formerTitle {
			s.Title = m.Title
		}
	})
	return errors.Join(err, members.Put(t, key, m))
}

func (k *Keeper) pruneBatch(t *db.Tx, list *List) error {
	prefix := memberPrefix(list)
	span := engine.Range{Prefix: prefix, From: db.After(cmp.Or(list.Progress.Pruned, prefix)), Limit: batchSize}
	// Only the keys are needed, so a damaged member is pruned like any other.
	records, err := db.Records(t, members.Name(), span)
	if err != nil {
		return err
	}
	for _, record := range records {
		if err := k.prune(t, list, strings.TrimPrefix(record.Key, prefix)); err != nil {
			return err
		}
		list.Progress.Pruned = record.Key
	}
	if len(records) < batchSize {
		list.Progress.Phase = settled
		list.Applied = t.Now
	}
	return nil
}

// prune leaves a member in only those of the list's folders that this version names.
func (k *Keeper) prune(t *db.Tx, list *List, id string) error {
	feed, err := surviving(t, id)
	if err != nil {
		return err
	}
	if feed == nil {
		return members.Delete(t, memberPrefix(list)+id)
	}
	m, err := db.OrZero(members.Get(t, memberPrefix(list)+feed.ID))
	if err != nil {
		return err
	}
	listed := m.Version == list.Progress.Version
	if !listed {
		m.Folders = nil
		list.Left++
	}
	if !listed || feed.ID != id {
		if err := members.Delete(t, memberPrefix(list)+id); err != nil {
			return err
		}
	}
	return k.changeSettings(t, feed, func(s *feeds.Settings) {
		s.Folders = slices.DeleteFunc(slices.Clone(s.Folders), func(folder []string) bool {
			named := slices.ContainsFunc(m.Folders, func(named []string) bool { return slices.Equal(named, folder) })
			return len(folder) > 0 && folder[0] == list.Name && !named
		})
	})
}

// changeSettings writes a feed only if its title or folders change, as most versions of a list are like the last.
func (k *Keeper) changeSettings(t *db.Tx, feed *feeds.Feed, change func(*feeds.Settings)) error {
	wanted := feed.Settings
	change(&wanted)
	if wanted.Title == feed.Settings.Title && slices.EqualFunc(wanted.Folders, feed.Settings.Folders, slices.Equal) {
		return nil
	}
	_, err := k.feeds.Change(t, feed.ID, func(feed *feeds.Feed) error {
		feed.Kept = true
		feed.Sharing.Join()
		change(&feed.Settings)
		return nil
	})
	return err
}

// surviving returns a feed, or the one that it was merged into, or nil if there is none.
func surviving(t *db.Tx, id string) (*feeds.Feed, error) {
	feed, err := db.OrNil(catalog.Get(t, id))
	if feed != nil && feed.IsMerged() {
		return db.OrNil(catalog.Get(t, feed.Follows.ID))
	}
	return feed, err
}
