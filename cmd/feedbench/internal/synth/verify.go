package synth

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"strconv"
)

// Newest returns the number of a document's first entry, or 0.
func Newest(document []byte) int {
	_, rest, _ := bytes.Cut(document, []byte(`<guid isPermaLink="false">`))
	guid, _, _ := bytes.Cut(rest, []byte("<"))
	_, number, _ := bytes.Cut(guid, []byte("-"))
	n, _ := strconv.Atoi(string(number))
	return n
}

// Entries returns the numbers of a served document's entries. It fails unless
// the document is whole, and holds only entries of this feed, each once and byte for byte.
func (f Feed) Entries(document []byte) ([]int, error) {
	rest, whole := bytes.CutSuffix(bytes.TrimSpace(document), []byte(end))
	start := bytes.Index(rest, []byte("<item>"))
	if !whole || start < 0 {
		return nil, errors.New("its end or its entries are missing")
	}
	// The server adds links of its own to the head, so that is only held to being XML.
	var head struct {
		Title string `xml:"channel>title"`
	}
	if err := xml.Unmarshal(append(rest[:start:start], end...), &head); err != nil || head.Title != fmt.Sprint("Feed ", f.Number) {
		return nil, fmt.Errorf("its head is damaged: %.300q", rest[:start])
	}
	var numbers []int
	var want []byte
	seen := map[int]bool{}
	for rest = rest[start:]; len(rest) > 0; rest = bytes.TrimSpace(rest[len(want):]) {
		n := Newest(rest)
		want = f.AppendEntry(want[:0], n)
		if !bytes.HasPrefix(rest, want) || seen[n] {
			return nil, fmt.Errorf("entry %d is altered or repeated: %.80q", n, rest)
		}
		numbers = append(numbers, n)
		seen[n] = true
	}
	return numbers, nil
}

// A Ref names an entry among all feeds.
type Ref struct{ Feed, Entry int }

// Link returns the entry's link.
func (r Ref) Link() string { return fmt.Sprintf(linkFormat, r.Feed, r.Entry) }

// RefOf is the reverse of Link.
func RefOf(link string) (r Ref, err error) {
	_, err = fmt.Sscanf(link, linkFormat, &r.Feed, &r.Entry)
	if err != nil {
		return r, fmt.Errorf("%q is no entry's link", link)
	}
	return r, nil
}
