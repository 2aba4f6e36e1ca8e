package store

import "feedweir/store/internal/listing"

// These are documented in internal/listing.
type (
	Summary    = listing.Summary
	Card       = listing.Card
	CardSearch = listing.Search
	Folder     = listing.Folder
)

// FolderJoint parts the names in a folder's path.
const FolderJoint = listing.FolderJoint

// ErrUnlisted means that the feeds must be visited to be counted or put in order.
var ErrUnlisted = listing.ErrUnlisted

// SortKey returns bytes that put titles in the order of a dictionary.
func SortKey(title string) string { return listing.SortKey(title) }

// Fold takes case and accents out of a text, for a search.
func Fold(text string) string { return listing.Fold(text) }

// CardOf returns the card of a feed that is neither a view nor merged.
func CardOf(feed *Feed) *Card { return listing.CardOf(feed) }
