package listing

import (
	"context"
	"errors"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

// hostPrefix and folderPrefix use short digests, as names may be longer than a key.
// Two names may therefore share a prefix, and callers check the feeds that they find.
func hostPrefix(host string) string { return hostIndex + shortDigest(host) }

// folderPrefix also begins the prefix of every folder inside this one.
func folderPrefix(folder []string) string {
	const deepest = 16
	folder = feeds.CleanFolder(folder)
	var prefix strings.Builder
	prefix.WriteString(folderIndex)
	for _, name := range folder[:min(len(folder), deepest)] {
		prefix.WriteString(shortDigest(name))
	}
	return prefix.String()
}

func shortDigest(name string) string { return feeds.Digest(name)[:8] }

// InFolders returns the ids of the feeds in or under some folders, in order, and rarely some others.
func InFolders(r db.Reader, folders [][]string) ([]string, error) {
	var prefixes []string
	for _, folder := range folders {
		prefixes = append(prefixes, folderPrefix(folder))
	}
	return idsUnder(r, prefixes...)
}

// AtHost returns the ids of a host's feeds, and rarely some others.
func (x *Index) AtHost(ctx context.Context, host string) ([]string, error) {
	ids, err := db.View(ctx, x.db, func(r db.Reader) ([]string, error) { return idsUnder(r, hostPrefix(host)) })
	if !errors.Is(err, ErrUnlisted) {
		return ids, err
	}
	for feed, err := range catalog.New(x.db, nil).All(ctx) {
		if err != nil {
			return nil, err
		}
		if feed.Host() == host {
			ids = append(ids, feed.ID)
		}
	}
	return ids, nil
}

func idsUnder(r db.Reader, prefixes ...string) (ids []string, _ error) {
	if _, err := countStates(r); err != nil {
		return nil, err
	}
	for _, prefix := range prefixes {
		for row, err := range r.Scan(engine.Listing, engine.Range{Prefix: prefix}) {
			if err != nil {
				return nil, err
			}
			ids = append(ids, idIn(row.Key))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
