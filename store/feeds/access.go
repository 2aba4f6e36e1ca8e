package feeds

import (
	"cmp"
	"strings"
)

// Sharing is what a feed knows of the keys that read or follow it. Package access keeps it.
type Sharing struct {
	// KeysOnly marks a feed that a key brought, and that nobody else has asked for.
	KeysOnly bool `cbor:"keys_only,omitempty"`
	// JoinedByMerge says that it would be KeysOnly, but for the feeds that were merged into it.
	JoinedByMerge bool `cbor:"joined_by_merge,omitempty"`
	// Granted says that some key has had a grant to it.
	Granted bool `cbor:"granted,omitempty"`
	// Followed says that a key follows it, or a feed that was merged into it.
	Followed bool `cbor:"followed,omitempty"`
	// GrantID replaces the id in Feed.GrantID. It begins as the id does.
	GrantID string `cbor:"grant_id,omitempty"`
}

// Join notes that someone other than a key has asked for the feed.
func (s *Sharing) Join() {
	s.KeysOnly = false
	s.JoinedByMerge = false
}

// Private reports whether only the operator's address, or the feed's credentials, give the feed.
func (f *Feed) Private() bool { return f.Settings.Private || f.Settings.Request.Private() }

// InAllFeeds reports whether "all feeds" includes this one, for a key, a view or a webhook.
func (f *Feed) InAllFeeds() bool {
	return !f.Private() && !f.Sharing.KeysOnly && !f.IsView() && !f.IsMerged()
}

// ClosedToKeys reports whether the feed is private with no credentials that a key could show.
func (f *Feed) ClosedToKeys() bool { return f.Settings.Private && !f.Settings.Request.Private() }

// OperatorAddress returns what follows /f/ in the operator's address: the id, until that is replaced.
func (f *Feed) OperatorAddress() string { return cmp.Or(f.NewAddress, f.ID) }

// GrantID names the feed in keys' grants and addresses. It changes with the
// feed's credentials, so no grant outlasts the terms on which it was made.
func (f *Feed) GrantID() string {
	if identity := f.Settings.Request.Identity(); identity != "" {
		return f.ID + "." + Digest(identity)
	}
	return cmp.Or(f.Sharing.GrantID, f.ID)
}

// NewIDLike returns an unguessable id with the same LogID as another. Every
// address of a feed begins with its LogID, which finds the feed without an index.
func NewIDLike(id string) string {
	start := LogID(id)
	return start + NewID()[len(start):]
}

// Terms are all of a feed that decides who gets it, and where. Equal terms give equal answers.
type Terms struct {
	address, grantID, folders  string
	private, keysOnly          bool
	redirectTo, url            string
	redirectTemporary, isAlias bool
}

// Terms returns the feed's terms.
func (f *Feed) Terms() Terms {
	terms := Terms{
		address: f.OperatorAddress(), grantID: f.GrantID(), private: f.Private(), keysOnly: f.Sharing.KeysOnly,
		redirectTo: f.Settings.RedirectTo, redirectTemporary: f.Settings.RedirectTemporary, isAlias: f.IsMerged(),
	}
	if terms.redirectTo != "" {
		terms.url = f.URL
	}
	for _, folder := range f.Settings.Folders {
		terms.folders += strings.Join(folder, "\x00") + "\x01"
	}
	return terms
}
