// Package lists keeps feeds enrolled and filed as a list of them says, each time that it changes.
//
// A list files its feeds under a folder of its own name, with the list's folders
// inside. So it cannot put a feed into a view or a webhook that names another
// folder, and two lists never undo each other. No list deletes a feed.
package lists

import (
	"context"
	"errors"
	"iter"
	"regexp"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/internal/engine"
)

const (
	lists   = db.Table[List](engine.Lists)                 // "list/" and the name; due when it should be fetched
	items   = db.Table[[]imports.ImportItem](engine.Lists) // "items/" and the name, while they are applied
	members = db.Table[member](engine.Lists)               // "member/", the name, "/" and a feed's id

	// FetchEvery is the time between fetches of a list.
	FetchEvery = time.Hour
	// keptSkips is how many of a list's unusable lines are kept to show.
	keptSkips = 100
)

// Topic says that the list whose name is the signal's key has changed.
const Topic = db.Topic(engine.Lists)

// ErrBadName means that a list cannot have a name.
var ErrBadName = errors.New("a list's name has 1 to 100 letters, digits, spaces, dots, hyphens or underscores, and begins and ends with a letter or digit")

var validName = regexp.MustCompile(`^[\pL\pN](?:[\pL\pM\pN ._-]{0,98}[\pL\pM\pN])?$`)

// CheckName returns ErrBadName for a name that a list cannot have.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return ErrBadName
	}
	return nil
}

// A Keeper has the operations on lists.
type Keeper struct {
	db    *db.DB
	feeds *catalog.Writer
}

// New returns the lists of a database.
func New(d *db.DB, feeds *catalog.Writer) *Keeper { return &Keeper{d, feeds} }

// A List is a source of feeds, and what came of reading it.
type List struct {
	Name string `cbor:"name"`
	// URL is empty for a list that is given as a file, which is never due.
	URL       string    `cbor:"url,omitempty"`
	NextFetch time.Time `cbor:"next,omitzero"`
	// Wanted says that a fetch was asked for, and has not ended yet.
	Wanted bool `cbor:"wanted,omitempty"`
	// Checked is when it was last read, and Problem why that changed nothing.
	Checked time.Time `cbor:"checked,omitzero"`
	Problem string    `cbor:"problem,omitempty"`

	// Applied is when its feeds were last brought into line. The counts are of the latest version.
	Applied time.Time      `cbor:"applied,omitzero"`
	Feeds   int            `cbor:"feeds,omitempty"`
	Added   int            `cbor:"added,omitempty"` // new to feedweir
	Left    int            `cbor:"left,omitempty"`
	Skipped int            `cbor:"skipped,omitempty"`
	Skips   []imports.Skip `cbor:"skips,omitempty"` // the first of them

	Progress progress `cbor:"progress"`
}

// Busy reports whether a version of the list is still being applied.
func (l List) Busy() bool { return l.Progress.Phase != settled }

func (l *List) skip(skip imports.Skip) {
	l.Skipped++
	if len(l.Skips) < keptSkips {
		l.Skips = append(l.Skips, skip)
	}
}

// A member is a feed that a list has filed.
type member struct {
	Version int        `cbor:"version"` // the last that named the feed
	Folders [][]string `cbor:"folders"`
	Title   string     `cbor:"title,omitempty"` // the last that the list gave it
}

func save(t *db.Tx, list *List) error {
	t.Signal(Topic, list.Name)
	return lists.PutDue(t, "list/"+list.Name, *list, list.NextFetch)
}

// Put makes a list or changes its URL, and makes it due if either is news.
func (k *Keeper) Put(ctx context.Context, name, url string) (list List, created bool, _ error) {
	if err := CheckName(name); err != nil {
		return list, false, err
	}
	err := k.db.Update(ctx, func(t *db.Tx) (err error) {
		list, err = db.OrZero(lists.Lock(t, "list/"+name))
		created = list.Name == "" || list.Progress.Deleting
		if err != nil || (!created && list.URL == url) {
			return err
		}
		list.Name = name
		list.URL = url
		list.Progress.Deleting = false
		list.NextFetch = time.Time{}
		list.Wanted = url != ""
		if url != "" {
			list.NextFetch = t.Now
		}
		return save(t, &list)
	})
	return list, created, err
}

// Get returns a list.
func (k *Keeper) Get(ctx context.Context, name string) (List, error) {
	list, err := lists.Load(ctx, k.db, "list/"+name)
	if list.Progress.Deleting {
		return List{}, db.ErrNotFound
	}
	return list, err
}

// All visits every list, in the order of their names.
func (k *Keeper) All(ctx context.Context) iter.Seq2[List, error] {
	return func(yield func(List, error) bool) {
		for list, err := range lists.Walk(ctx, k.db, "list/") {
			if !list.Progress.Deleting && !yield(list, err) {
				return
			}
		}
	}
}

// change fails with db.ErrNotFound for a list that is being deleted.
func (k *Keeper) change(ctx context.Context, name string, change func(*db.Tx, *List) error) error {
	return k.db.Update(ctx, func(t *db.Tx) error {
		list, err := lists.Lock(t, "list/"+name)
		if err != nil {
			return err
		}
		if list.Progress.Deleting {
			return db.ErrNotFound
		}
		if err := change(t, &list); err != nil {
			return err
		}
		return save(t, &list)
	})
}

// Delete ends a list. Its feeds stay, and Finish takes them out of its folder.
func (k *Keeper) Delete(ctx context.Context, name string) error {
	return k.change(ctx, name, func(t *db.Tx, list *List) error {
		*list = List{Name: name, Progress: progress{Version: list.Progress.Version + 1, Phase: pruning, Deleting: true}}
		return items.Delete(t, "items/"+name)
	})
}

// RequestFetch makes a list with a URL due now.
func (k *Keeper) RequestFetch(ctx context.Context, name string) error {
	return k.change(ctx, name, func(t *db.Tx, list *List) error {
		if list.URL != "" {
			list.Wanted = true
			list.NextFetch = t.Now
		}
		return nil
	})
}

// NextDue returns when a list should next be fetched, or zero if none should.
func (k *Keeper) NextDue(ctx context.Context) (time.Time, error) { return lists.NextDue(ctx, k.db) }

// Claim returns lists to fetch. Each is due again in a few minutes, unless Apply or Fail is called for it.
func (k *Keeper) Claim(ctx context.Context, limit int) ([]List, error) {
	const lease = 5 * time.Minute // longer than a fetch may take
	return db.Commit(ctx, k.db, func(t *db.Tx) (claimed []List, _ error) {
		err := lists.EachDue(t, limit, func(key string, list *List) error {
			if list.Name == "" { // damaged
				return lists.Delete(t, key)
			}
			list.NextFetch = t.Now.Add(lease)
			claimed = append(claimed, *list)
			return lists.PutDue(t, key, *list, list.NextFetch)
		})
		return claimed, err
	})
}

// Apply stores a version of a list for Finish, in place of any that is unfinished. Skips
// are the lines already found unusable. A version without items changes no feed.
func (k *Keeper) Apply(ctx context.Context, from List, version []imports.ImportItem, skips []imports.Skip) error {
	if len(version) == 0 {
		return k.Fail(ctx, from, noFeeds)
	}
	write, err := items.Prepare("items/"+from.Name, version, time.Time{})
	if err != nil {
		return err
	}
	return k.report(ctx, from, func(t *db.Tx, list *List) error {
		*list = List{
			Name: list.Name, URL: list.URL, NextFetch: list.NextFetch, Checked: list.Checked, Applied: list.Applied,
			Progress: progress{Version: list.Progress.Version + 1, Phase: filing},
		}
		for _, skip := range skips {
			list.skip(skip)
		}
		return t.Apply(write)
	})
}

const noFeeds = "it names no usable feed, so its feeds stay as they were"

// Fail records why a list could not be fetched or parsed. Its feeds stay as they are.
func (k *Keeper) Fail(ctx context.Context, from List, problem string) error {
	return k.report(ctx, from, func(_ *db.Tx, list *List) error {
		list.Problem = problem
		return nil
	})
}

// report records the outcome of reading a list, unless its URL has changed meanwhile.
func (k *Keeper) report(ctx context.Context, from List, record func(*db.Tx, *List) error) error {
	return k.change(ctx, from.Name, func(t *db.Tx, list *List) error {
		if list.URL != from.URL {
			return nil
		}
		list.Checked = t.Now
		list.Wanted = false
		if list.URL != "" {
			list.NextFetch = t.Now.Add(FetchEvery)
		}
		return record(t, list)
	})
}
