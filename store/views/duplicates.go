package views

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// duplicate reports whether another entry has brought a piece's link into the view. If none has, the piece claims it.
//
// Some feeds give many entries one link, such as a podcast's home page. That is
// so if its source uses the link again letter for letter, and then the title and
// the enclosure must be the same too.
func (c *claims) duplicate(p *piece) bool {
	link := plainLink(p.item.URL)
	if link == "" {
		return false
	}
	var enclosure string
	if len(p.item.Attachments) > 0 {
		enclosure = plainLink(p.item.Attachments[0].URL)
	}
	owner, tag := ownerOf(p.Key), tagIn(p.Key)
	spelling := digest(string(tag[:]), p.item.URL)
	first, _ := c.take(digest("link", link), p.Key, spelling)
	if first.Owner != owner && first.Spelling != spelling && !p.sharesLink {
		return true
	}
	same, _ := c.take(digest("entry", link, p.item.Title, enclosure), p.Key, 0)
	return same.Owner != owner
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
