package document

import (
	"cmp"
	"slices"

	"feedweir/store/document/internal/markup"
)

// Each entry is stored with its feed's authors, so these bound what that adds.
const (
	maxFeedAuthors = 8
	maxAuthorURL   = 300 // bytes
)

// addAuthor notes an author of the feed, whom Atom and JSON Feed let entries inherit.
func (d *Document) addAuthor(a Author) {
	a.Name = plainTitle([]byte(a.Name), plainKind)
	if len(a.URL) > maxAuthorURL {
		a.URL = ""
	}
	if a != (Author{}) && len(d.Body.Authors) < maxFeedAuthors && !slices.Contains(d.Body.Authors, a) {
		d.Body.Authors = append(d.Body.Authors, a)
	}
}

// atomAuthor reads a person's element.
func atomAuthor(element []byte) Author {
	var name, email, address string
	for s := markup.Scan(element, 0); s.Next(); {
		if s.Kind != markup.StartTag {
			continue
		}
		switch _, local := markup.SplitName(s.Name); string(local) {
		case "name":
			name = cmp.Or(name, leadingText(s))
		case "email":
			email = cmp.Or(email, leadingText(s))
		case "uri", "url":
			address = cmp.Or(address, leadingText(s))
		}
	}
	return Author{Name: cmp.Or(name, email), URL: address}
}

func jsonAuthor(v jsonValue) Author {
	return Author{Name: v.Get("name").Str, URL: v.Get("url").Str}
}
