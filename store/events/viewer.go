package events

import (
	"context"
	"slices"

	"feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
)

// A viewer is a filter with its key, if it has one. It decides who hears of an event.
type viewer struct {
	Filter
	key *accounts.Key
}

func (l *Log) viewerOf(ctx context.Context, filter Filter) (*viewer, error) {
	if filter.Key == "" {
		return &viewer{Filter: filter}, nil
	}
	key, err := access.OrRevoked(accounts.New(l.db).Key(ctx, filter.Key))
	if err == nil && !key.Scopes.Has(accounts.ScopeEvents) {
		return nil, access.ErrScope
	}
	return &viewer{filter, &key}, err
}

func (v *viewer) takes(found *Found) bool {
	if !v.takesType(found.Type) {
		return false
	}
	if grant := v.grantFor(found); grant != nil {
		return v.takesGranted(found, grant)
	}
	// An import would flood the others with first fetches, so they must ask for feed.ready.
	if found.First && (found.Key != "" || !slices.Contains(v.Types, changelog.FeedReady)) {
		return false
	}
	return v.takesFeed(found.source.feed, found.private, found.repeats)
}

// grantFor returns the grant through which the viewer's key hears of an event, or nil.
func (v *viewer) grantFor(found *Found) *access.Grant {
	if v.key == nil {
		return nil
	}
	grant := found.grants()[v.key.ID]
	if !grant.InForce(v.key) || found.Next.Compare(grant.Since) <= 0 {
		return nil
	}
	return grant
}

func (v *viewer) takesGranted(found *Found, grant *access.Grant) bool {
	if found.First && (len(grant.Follows) == 0 || (found.Key != "" && found.Key != v.key.ID)) {
		return false
	}
	return v.picksGranted(found.source.feed, grant)
}

// picksGranted reports whether the filter picks a feed that its key has a grant to.
func (v *viewer) picksGranted(feed *feeds.Feed, grant *access.Grant) bool {
	if v.TakesAllFeeds() || v.names(feed) || v.namesGrant(grant.GrantID) {
		return true
	}
	return feeds.FiledUnder(v.foldersOf(feed), v.Folders)
}

// takesFeed reports whether the viewer hears of a feed without a grant. Private and repeats are as they were at the time.
func (v *viewer) takesFeed(feed *feeds.Feed, private bool, repeats string) bool {
	private = private || feed.Private()
	if v.key != nil && (private || !v.key.Given(feed)) {
		return false
	}
	named := v.names(feed) || v.namesGrant(feed.GrantID())
	switch {
	case repeats != "":
		return named && !slices.Contains(v.Feeds, repeats)
	case named:
		return true
	case feed.IsView(), private && !v.Unrestricted:
		return false
	case v.TakesAllFeeds() && (v.Unrestricted || v.key != nil || !feed.Sharing.KeysOnly):
		return true
	default:
		return feeds.FiledUnder(v.foldersOf(feed), v.Folders)
	}
}

// namesGrant reports whether the filter names a feed by the key's own address.
func (v *viewer) namesGrant(grantID string) bool {
	return v.key != nil && slices.ContainsFunc(v.Feeds, func(name string) bool {
		return feeds.LogID(name) == feeds.LogID(grantID) && name == access.Address(v.key, grantID)
	})
}

// foldersOf returns those of a feed's folders that the viewer may know of.
func (v *viewer) foldersOf(feed *feeds.Feed) [][]string {
	if v.key == nil {
		return feed.Settings.Folders
	}
	return v.key.FoldersOf(feed)
}
