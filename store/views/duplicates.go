package views

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strings"

	"feedweir/store/document"
	"feedweir/store/history"
)

// storyOf digests what a duplicate of an entry would share with it.
func storyOf(sourceID string, item *document.Item, sharesLink bool) history.Story {
	link := plainLink(item.URL)
	if link == "" {
		return history.Story{}
	}
	var enclosure string
	if len(item.Attachments) > 0 {
		enclosure = plainLink(item.Attachments[0].URL)
	}
	return history.Story{
		Link: digest("link", link), Spelling: digest(sourceID, item.URL), Detail: digest("entry", link, item.Title, enclosure), Shared: sharesLink,
	}
}

// sameStory reports whether two entries are duplicates. Some feeds give many entries one
// link, such as a podcast's home page, and then the title and the enclosure must be the same too.
func sameStory(a, b history.Story) bool {
	sharedLink := a.Shared || b.Shared || a.Spelling == b.Spelling
	return a.Link != 0 && a.Link == b.Link && (a.Detail == b.Detail || !sharedLink)
}

// stories is a set of them, by their Link if that is their own, and by their Detail.
type stories map[uint64][]history.Story

func (s stories) add(story history.Story) {
	if story.Link == 0 {
		return
	}
	s[story.Detail] = append(s[story.Detail], story)
	if !story.Shared {
		s[story.Link] = append(s[story.Link], story)
	}
}

func (s stories) has(story history.Story) bool {
	same := func(other history.Story) bool { return sameStory(story, other) }
	return slices.ContainsFunc(s[story.Detail], same) || slices.ContainsFunc(s[story.Link], same)
}

// dropDuplicates keeps one copy of each story: the one that the view served first, or else the oldest.
func (b *build) dropDuplicates(candidates []*candidate) {
	if !b.view.Dedupe {
		return
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return !c.judged || !c.matches })
	slices.SortFunc(candidates, func(x, y *candidate) int {
		const unserved = math.MaxUint32
		return cmp.Or(
			cmp.Compare(cmp.Or(x.Serial, unserved), cmp.Or(y.Serial, unserved)),
			cmp.Compare(x.source.rank, y.source.rank), cmp.Compare(x.source.added, y.source.added), -newestFirst(x, y),
		)
	})
	kept := stories{}
	for _, c := range candidates {
		c.duplicate = kept.has(c.Reference.Story) || b.servesCopyOf(c)
		if !c.duplicate {
			kept.add(c.Reference.Story)
		}
	}
}

// servesCopyOf reports whether an entry that is not being judged has brought a candidate's story into the view.
func (b *build) servesCopyOf(c *candidate) bool {
	story := c.Reference.Story
	if story.Link == 0 {
		return false
	}
	return slices.ContainsFunc(slices.Concat(b.stored.Find(story.Detail), b.stored.Find(story.Link)), func(e history.Entry) bool {
		other := b.candidates[e.Key]
		return e.State.Served() && (other == nil || !other.judged) && sameStory(story, e.Reference.Story)
	})
}

// plainLink spells alike the links that lead to one page: without the scheme, "www.", a last slash or tracking.
func plainLink(link string) string {
	u, err := url.Parse(link)
	if err != nil || u.Host == "" {
		return link
	}
	host := strings.TrimPrefix(strings.ToLower(u.Host), "www.")
	host = strings.TrimSuffix(strings.TrimSuffix(host, ":443"), ":80")
	return host + strings.TrimSuffix(u.Path, "/") + "?" + withoutTracking(u.RawQuery) + "#" + withoutTracking(u.Fragment)
}

func withoutTracking(parameters string) string {
	kept := slices.DeleteFunc(strings.Split(parameters, "&"), func(parameter string) bool {
		name, value, _ := strings.Cut(strings.ToLower(parameter), "=")
		family, _, _ := strings.Cut(name, "_")
		return parameter == "" || slices.Contains(trackingNames, name) || (family != name && slices.Contains(trackingFamilies, family)) ||
			(slices.Contains(referrerNames, name) && slices.Contains([]string{"rss", "atom", "feed"}, cmp.Or(strings.Split(value, "-")[0], "rss")))
	})
	slices.Sort(kept)
	return strings.Join(kept, "&")
}

var (
	// trackingFamilies start a name, before an underscore.
	trackingFamilies = []string{"utm", "mtm", "pk", "mc", "at", "ns", "hsa", "itm", "oly", "vero"}
	trackingNames    = []string{
		"fbclid", "gclid", "gclsrc", "dclid", "gbraid", "wbraid", "msclkid", "yclid", "twclid", "ttclid", "igshid", "igsh", "srsltid",
		"_ga", "_gl", "_hsenc", "_hsmi", "mkt_tok", "xtor", "cmpid", "ncid", "ocid", "smid", "wt_mc", "wt.mc_id", "ref_src", "ref_url",
	}
	// referrerNames may also choose a page, such as a branch of a repository, so they count only if they name a feed.
	referrerNames = []string{"ref", "source", "src", "from", "via", "partner", "emc"}
)
