package document

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
)

const maxCandidates = 30

var (
	feedType = regexp.MustCompile(`(?i)^\s*(?:application/(?:(?:rss|atom|rdf)\+xml|feed\+json)|text/(?:rss|atom)\+xml)\s*(?:;|$)`)
	feedPath = regexp.MustCompile(`(?i)(?:\.(?:rss|atom|rdf)|/(?:feed|rss2?|atom)(?:\.xml|\.json|\.php|/)?|/index\.xml)$`)
)

// A Candidate is an address that should give a feed.
type Candidate struct {
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
}

// FindFeeds returns the feeds that a web page declares, or if it declares none, the
// links in it whose addresses look like those of feeds.
func FindFeeds(page []byte, source Source) []Candidate {
	base, err := url.Parse(source.URL)
	if err != nil {
		return nil
	}
	text, err := charset.NewReader(bytes.NewReader(page), source.ContentType)
	if err != nil {
		return nil
	}
	var declared, linked []Candidate
	rebased := false
	tokens := html.NewTokenizer(text)
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		tag := tokens.Token()
		href := tagAttribute(tag, "href")
		target, err := base.Parse(href)
		if err == nil {
			target, err = url.Parse(target.String()) // a host is read more strictly once it has a scheme
		}
		if href == "" || err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
			continue
		}
		target.Fragment = ""
		found := Candidate{target.String(), tagAttribute(tag, "title")}
		switch {
		case tag.Data == "base" && !rebased:
			base = target
			rebased = true
		case tag.Data == "link" && declaresFeed(tag, target):
			declared = withCandidate(declared, found)
		case tag.Data == "a" && (feedPath.MatchString(target.Path) || feedType.MatchString(tagAttribute(tag, "type"))):
			linked = withCandidate(linked, found)
		}
	}
	if len(declared) > 0 {
		return declared
	}
	return linked
}

// declaresFeed wants more of plain XML and JSON than their type: WordPress declares its API so.
func declaresFeed(link html.Token, target *url.URL) bool {
	relations := strings.Fields(strings.ToLower(tagAttribute(link, "rel")))
	kind := tagAttribute(link, "type")
	return slices.Contains(relations, "feed") ||
		(slices.Contains(relations, "alternate") && (feedType.MatchString(kind) || (kind != "" && feedPath.MatchString(target.Path))))
}

func tagAttribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}

func withCandidate(all []Candidate, found Candidate) []Candidate {
	if len(all) == maxCandidates || slices.ContainsFunc(all, func(c Candidate) bool { return c.URL == found.URL }) {
		return all
	}
	return append(all, found)
}
