package adopt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/mmcdole/gofeed"
	"golang.org/x/net/html/charset"
)

// A document is a feed as a reader gets it, directly or through feedweir.
type document struct {
	body  []byte
	base  string // the URL that feedparser resolves its references against
	posts []*gofeed.Item
	rdf   bool
}

// parseDocument finds no posts in a document that only feedweir's repairs make readable.
func parseDocument(body []byte, base string) document {
	parsed, err := gofeed.NewParser().Parse(bytes.NewReader(body))
	if err != nil {
		return document{body: body, base: base}
	}
	return document{body, base, parsed.Items, parsed.FeedType == "rss" && parsed.FeedVersion == "1.0"}
}

func (d document) illFormed() bool {
	body := bytes.TrimPrefix(d.body, []byte("\ufeff"))
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return false
	}
	decoder := xml.NewDecoder(bytes.NewReader(body))
	decoder.CharsetReader = charset.NewReaderLabel
	for {
		if _, err := decoder.Token(); err != nil {
			return !errors.Is(err, io.EOF)
		}
	}
}

// checkRepeats returns a feedError if a reader that knows posts by id could take old ones for new.
// Feedweir repairs XML and makes links absolute, and a post without a guid is known by its link or text.
func checkRepeats(direct, through document, id func(document, *gofeed.Item) string) error {
	// Each reader makes something else of ill-formed XML, which cannot be foreseen.
	if !through.rdf && slices.ContainsFunc(through.posts, func(post *gofeed.Item) bool { return post.GUID == "" }) && direct.illFormed() {
		return feedErrorf("its posts could come again, as they have no ids, and feedweir repairs its XML")
	}
	identify := func(d document) (posts []knownPost) {
		for _, post := range d.posts {
			posts = append(posts, knownPost{post.Title + post.Published, id(d, post)})
		}
		return posts
	}
	return compareIDs(identify(direct), identify(through))
}

// A knownPost has a name that finds it in both documents, and the id that the reader gives it.
type knownPost struct{ name, id string }

func compareIDs(direct, through []knownPost) error {
	names := map[string]bool{}
	ids := map[string]bool{}
	for _, post := range direct {
		names[post.name] = true
		ids[post.id] = true
	}
	repeats := 0
	for _, post := range through {
		if names[post.name] && !ids[post.id] {
			repeats++
		}
	}
	if repeats > 0 {
		return feedErrorf("%d of its posts could come again, as the reader knows them by a link that differs through feedweir", repeats)
	}
	return nil
}

// literalIDs is embedded by readers that know a post by its guid, link or text as it is written.
type literalIDs struct{}

func (literalIDs) checkPosts(_ context.Context, _ feed, direct, through document) error {
	return checkRepeats(direct, through, func(_ document, post *gofeed.Item) string {
		return cmp.Or(post.GUID, post.Link, post.Title+post.Description+post.Content)
	})
}

// resolve returns the URL that a reference means, or the reference if either is malformed.
func resolve(base, reference string) string {
	from, err := url.Parse(base)
	if err != nil || reference == "" {
		return reference
	}
	to, err := from.Parse(strings.TrimSpace(reference))
	if err != nil {
		return reference
	}
	return to.String()
}
