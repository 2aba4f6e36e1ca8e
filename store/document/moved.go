package document

import (
	"bytes"
	"strings"

	"feedweir/store/document/internal/markup"
)

// A MovedError is an ErrNotFeed for a document that only says where the feed went.
type MovedError struct {
	To string // absolute, but otherwise as written
}

func (*MovedError) Error() string { return ErrNotFeed.Error() + ": it only announces a new address" }
func (*MovedError) Unwrap() error { return ErrNotFeed }

// isMove reports whether an element of a feed's metadata holds its new address.
// Podcast directories each have such a tag, in a namespace of their own.
func isMove(name []byte) bool {
	switch _, local := markup.SplitName(name); strings.ToLower(string(local)) {
	case "new-feed-url", "newfeedurl", "newlocation":
		return true
	}
	return false
}

// redirectTarget returns the address in <redirect><newLocation>, which RSS
// publishers serve in a feed's place when they cannot send a 301.
func redirectTarget(text []byte, base base) string {
	s := markup.Scan(text, 0)
	for _, name := range []string{"redirect", "newLocation"} {
		for s.Next() {
			if s.Kind == markup.StartTag {
				break
			}
		}
		if s.Kind != markup.StartTag || s.Empty || !bytes.EqualFold(s.Name, []byte(name)) {
			return ""
		}
	}
	return base.target(leadingText(s))
}

// target makes the address that a feed has moved to absolute. Publishers also
// write "example.org/feed" and the like, which would not lead where they mean.
func (b base) target(ref string) string {
	if !hasScheme([]byte(ref)) && !strings.HasPrefix(ref, "/") {
		return ""
	}
	return reportedURL(b.absolute(ref))
}
