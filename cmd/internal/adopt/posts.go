package adopt

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"

	"github.com/mmcdole/gofeed"
)

// A document is a feed's posts, and the URL that its relative references are resolved against.
type document struct {
	base  string
	posts []*gofeed.Item
}

// parsePosts returns no posts for a document that only feedweir's repairs make readable.
func parsePosts(body []byte) []*gofeed.Item {
	parsed, err := gofeed.NewParser().Parse(bytes.NewReader(body))
	if err != nil {
		return nil
	}
	return parsed.Items
}

// repeats counts the posts that a reader would take for new ones through feedweir.
// Feedweir makes links absolute, and a post without an id is known by its link or text.
func repeats(r reader, f feed, direct, through document) (count int) {
	titles := map[string]bool{}
	ids := map[string]bool{}
	for _, post := range direct.posts {
		titles[post.Title+post.Published] = true
		ids[r.postID(f, direct.base, post)] = true
	}
	for _, post := range through.posts {
		if titles[post.Title+post.Published] && !ids[r.postID(f, through.base, post)] {
			count++
		}
	}
	return count
}

// literalIDs is embedded by readers that know a post by its id, link or text as it is written.
type literalIDs struct{}

func (literalIDs) postID(_ feed, _ string, post *gofeed.Item) string {
	return cmp.Or(post.GUID, post.Link, post.Title+post.Description+post.Content)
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
