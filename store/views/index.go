package views

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/internal/engine"
	"feedweir/store/views/query"
)

// An index finds the views that a change to a feed concerns, at a cost that does not grow with the others.
type index struct {
	views            map[string]*indexed
	byFeed, byFolder lists
}

// indexed has the keys that a view is listed under, and its query.
type indexed struct {
	named, followed, folders []string
	query                    *query.Query     // nil if it keeps every entry
	after                    changelog.Cursor // the definition's
}

// lists has the ids of views, under a feed's id or a folder's key. A view may be in a list twice.
type lists map[string][]string

func (l lists) move(id string, from, to []string) {
	for _, key := range from {
		if at := slices.Index(l[key], id); len(l[key]) > 1 {
			l[key] = slices.Delete(l[key], at, at+1)
		} else {
			delete(l, key)
		}
	}
	for _, key := range to {
		l[key] = append(l[key], id)
	}
}

func newIndex() index { return index{map[string]*indexed{}, lists{}, lists{}} }

func folderKey(path []string) string { return strings.Join(path, "\x00") }

func (x *index) load(r db.Reader) error {
	*x = newIndex()
	for row, err := range definitions.Scan(r, engine.Range{}) {
		if err != nil {
			return err
		}
		x.define(row.Key, &row.Value)
	}
	for row, err := range states.Scan(r, engine.Range{}) {
		if err != nil {
			return err
		}
		x.follow(row.Key, slices.Collect(maps.Keys(row.Value.members())))
	}
	return nil
}

func (x *index) reload(r db.Reader, id string) error {
	stored, err := db.OrZero(definitions.Get(r, id))
	if err != nil {
		return err
	}
	x.define(id, &stored)
	if stored.ID == "" {
		x.follow(id, nil)
		delete(x.views, id)
	}
	return nil
}

func (x *index) define(id string, v *definition) {
	if x.views[id] == nil {
		x.views[id] = &indexed{}
	}
	var folders []string
	for _, folder := range v.Folders {
		folders = append(folders, folderKey(folder))
	}
	if v.AllFeeds {
		folders = append(folders, folderKey(nil))
	}
	was := x.views[id]
	x.byFeed.move(id, was.named, v.Feeds)
	x.byFolder.move(id, was.folders, folders)
	was.named = v.Feeds
	was.folders = folders
	was.after = v.After
	was.query, _ = query.ParseSaved(v.Query) // the build reports one that does not parse
}

// follow lists a view under the members of its folders, so that it hears when one leaves.
func (x *index) follow(id string, sources []string) {
	if was := x.views[id]; was != nil {
		if len(was.folders) == 0 {
			sources = nil
		}
		x.byFeed.move(id, was.followed, sources)
		was.followed = sources
	}
}

func (x *index) hasFolders() bool { return len(x.byFolder) > 0 }

// concerning visits the views of a feed that is filed in some folders. It may repeat one.
func (x *index) concerning(feedID string, folders [][]string) iter.Seq[string] {
	ids := slices.Concat(x.byFeed[feedID], x.byFolder[folderKey(nil)])
	for _, folder := range folders {
		for depth := range folder {
			ids = append(ids, x.byFolder[folderKey(folder[:depth+1])]...)
		}
	}
	return slices.Values(ids)
}
