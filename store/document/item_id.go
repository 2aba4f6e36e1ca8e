package document

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// idSuffixes tells apart the entries that would have one Item.ID. It returns nil if
// there are none, and must run before separateKeys. A suffix comes from the entry's
// own link and title where those suffice, so it outlasts edits and other entries.
func idSuffixes(doc *Document) []uint64 {
	type post struct {
		key         Sum
		link, title string
	}
	uses := make(map[Sum]int, len(doc.Entries))
	for _, e := range doc.Entries {
		uses[e.Key]++
	}
	copies := map[post]int{}
	for _, e := range doc.Entries {
		if uses[e.Key] > 1 {
			copies[post{e.Key, e.Link, e.Title}]++
		}
	}
	home := strings.TrimSuffix(doc.SiteURL, "/")
	var suffixes []uint64
	for i, e := range doc.Entries {
		same := copies[post{e.Key, e.Link, e.Title}]
		knownByLink := e.Link != "" && e.Key == sumOf([]byte(e.Link))
		// The home page identifies no post, even in a document that lists only one.
		knownByHome := knownByLink && strings.TrimSuffix(e.Link, "/") == home
		detail := e.Link + "\n" + e.Title
		switch {
		case knownByLink && (same > 1 || knownByHome && e.Title == ""):
			detail += string(e.Content[:]) + string(e.Dates[:])
		case !knownByHome && (uses[e.Key] == 1 || same == uses[e.Key]):
			continue // it is alone, or one post listed twice
		}
		if suffixes == nil {
			suffixes = make([]uint64, len(doc.Entries))
		}
		sum := sumOf([]byte(detail))
		suffixes[i] = binary.BigEndian.Uint64(sum[:]) | 1 // zero means none
	}
	return suffixes
}

// withSuffix keeps an id that is an address a valid one.
func withSuffix(id string, suffix uint64) string {
	if strings.Contains(id, "#") {
		return fmt.Sprintf("%s-%016x", id, suffix)
	}
	return fmt.Sprintf("%s#%016x", id, suffix)
}
