package upstream

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// maxLinks bounds the links of one relation that are taken from an answer.
const maxLinks = 8

// feedType leaves out plain JSON, as which WordPress announces its API.
var feedType = regexp.MustCompile(`(?i)^(?:application|text)/(?:(?:(?:rss|atom|rdf)\+)?xml|feed\+json)\s*(?:;|$)`)

// A value's grammar is looser here than in the RFCs, and than libraries take it:
// servers quote with the wrong marks, and part directives with semicolons.
var (
	linkValue = regexp.MustCompile(`<([^>]*)>((?:"(?:\\.|[^"\\])*"|[^,<])*)`)
	listItem  = regexp.MustCompile(`(?:"(?:\\.|[^"\\])*"|[^,])+`)
	parameter = regexp.MustCompile(`([^\s,;="]+)\s*(?:=\s*((?:"(?:\\.|[^"\\])*"|[^,;])*))?|"(?:\\.|[^"\\])*"`)
)

// parameters yields each name of a list in lower case, and its value without quotes.
func parameters(list string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, match := range parameter.FindAllStringSubmatch(list, -1) {
			if !yield(strings.ToLower(match[1]), strings.Trim(match[2], " \t\"'")) {
				return
			}
		}
	}
}

// linksOf returns the http and https URLs that have a relation in Link headers (RFC 8288), each once.
func linksOf(base *url.URL, lines []string, relation string) (targets []string) {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(lines, ","), -1) {
		if !slices.Contains(relationsOf(link[2]), relation) {
			continue
		}
		if target := absolute(base, strings.TrimSpace(link[1])); target != "" && len(targets) < maxLinks && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}

// alternateFeeds returns the feeds that Link headers offer in place of a page.
func alternateFeeds(base *url.URL, lines []string) (found []document.Candidate) {
	for _, link := range linkValue.FindAllStringSubmatch(strings.Join(lines, ","), -1) {
		relations := relationsOf(link[2])
		values := maps.Collect(parameters(link[2]))
		isFeed := slices.Contains(relations, "feed") || (slices.Contains(relations, "alternate") && feedType.MatchString(values["type"]))
		target := absolute(base, strings.TrimSpace(link[1]))
		if isFeed && target != "" && len(found) < maxLinks {
			found = append(found, document.Candidate{URL: target, Title: strings.ToValidUTF8(values["title"], "")})
		}
	}
	return found
}

// webSubLinks finds the hubs and the first self address.
func webSubLinks(base *url.URL, lines []string) (hubs []string, self string) {
	return linksOf(base, lines, "hub"), cmp.Or(linksOf(base, lines, "self")...)
}

// servedAt returns the address that a feedweir gives for the feed in its answer, or "" for any other answer.
func servedAt(base *url.URL, header http.Header) string {
	if !strings.Contains(strings.Join(header.Values("Cache-Status"), ","), "feedweir") {
		return ""
	}
	return cmp.Or(linksOf(base, header.Values("Link"), "canonical")...)
}

// relationsOf returns the words of the first rel. A link with an anchor has
// none, as it speaks of another resource.
func relationsOf(list string) (relations []string) {
	for name, value := range parameters(list) {
		switch {
		case name == "anchor" && value != "":
			return nil
		case name == "rel" && relations == nil:
			relations = strings.Fields(strings.ToLower(value))
		}
	}
	return relations
}

// absolute keeps the spelling of a reference that is absolute already: hubs
// compare topics byte for byte.
func absolute(base *url.URL, reference string) string {
	target, err := url.Parse(reference)
	if err != nil || (target.Host == "" && target.Path == "" && target.RawQuery == "") {
		return "" // an empty reference would hand a hub our own URL, tokens and all
	}
	if !target.IsAbs() {
		// A host is read more strictly once it has a scheme.
		reference = base.ResolveReference(target).String()
		target, err = url.Parse(reference)
	}
	if err != nil || !isWeb(target) || len(reference) > feeds.MaxURLLength {
		return ""
	}
	return reference
}
