package store

import "feedweir/store/internal/listing"

// Summary counts the feeds. It is documented in internal/listing.
type Summary = listing.Summary

// ErrUnlisted means that the feeds must be visited to be counted or put in order.
var ErrUnlisted = listing.ErrUnlisted

// SortKey returns bytes that put titles in the order of a dictionary.
func SortKey(title string) string { return listing.SortKey(title) }
