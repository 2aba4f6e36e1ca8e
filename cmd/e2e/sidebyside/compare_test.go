package sidebyside

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// A comparison follows one reader on one site, directly and through feedweir.
// Through feedweir may be better, and never worse.
type comparison struct {
	reader reader
	site   *site
	wanted func(*post) bool // a view wants only some

	// A reader may drop a post again, so these remember what each side ever held.
	hadDirectly, hadThrough map[*post]bool
	// early has the posts of which some title came through feedweir before it came directly.
	early map[*post]bool
	// sample is any post as it came directly, to judge those by that came only through feedweir.
	sample *entry
}

func newComparison(r reader, s *site, v *view) *comparison {
	c := &comparison{
		reader: r, site: s, wanted: func(*post) bool { return true },
		hadDirectly: map[*post]bool{}, hadThrough: map[*post]bool{}, early: map[*post]bool{},
	}
	if v != nil {
		c.wanted = v.keeps
	}
	return c
}

// faults returns each way in which the reader is now worse off through feedweir.
func (c *comparison) faults(direct, through shelf) (faults []string) {
	for _, p := range c.site.posts {
		if copies := direct[p.mark]; len(copies) > 0 {
			c.hadDirectly[p] = true
			c.sample = &copies[0]
		}
		for _, e := range through[p.mark] {
			c.hadThrough[p] = true
			c.early[p] = c.early[p] || !slices.ContainsFunc(direct[p.mark], func(d entry) bool { return d.title.revision >= e.title.revision })
		}
	}
	if c.sample == nil && !c.site.beyondSome {
		return []string{"the reader got nothing directly, so there is nothing to compare"}
	} else if c.sample == nil && len(c.hadThrough) == 0 {
		return nil // it cannot read the format, on either side
	}
	for _, p := range c.site.posts {
		d, t := direct[p.mark], through[p.mark]
		found := []string{c.presence(p, d, t), c.copies(d, t)}
		if len(d) > 0 && len(t) > 0 {
			found = append(found, c.staleness(p, d, t))
		}
		for _, e := range t {
			found = append(found, c.damage(p, d, e))
		}
		for _, fault := range slices.Compact(found) {
			if fault != "" {
				faults = append(faults, fmt.Sprintf("post %s %s", p.mark, fault))
			}
		}
	}
	return faults
}

// presence checks that the reader has a post if it should, and only then. A post
// that was merely removed may stay, as losing one is worse than showing one.
func (c *comparison) presence(p *post, direct, through []entry) string {
	if len(through) > 0 {
		switch {
		case !c.wanted(p):
			return "is there, though the view should drop it"
		case !p.listed && !slices.Contains(c.site.Listed, p):
			return "is there, though the feed never listed it"
		case p.retracted && !c.hadDirectly[p]:
			return "is there, though it was taken back before the reader looked"
		}
		return ""
	}
	switch {
	case !c.wanted(p):
		return ""
	case slices.Contains(c.site.lastSeen, p) && !p.Removed:
		return "is missing, and is in the feed"
	case c.hadThrough[p] && (p.Removed || c.reader.dropsUnlisted):
		return "" // the reader let it go, as it will directly once the site is back
	case len(direct) > 0:
		return "is missing, and came directly"
	case c.reader.catchesUp && p.listed && !p.Removed:
		return "is missing from the catch-up"
	}
	return ""
}

// copies checks that the reader has a post no more often than directly. Where each
// revision is a copy directly too, one that came only through feedweir, as during
// an outage, is the price of having seen more.
func (c *comparison) copies(direct, through []entry) string {
	unseen := map[revision]bool{}
	for _, e := range through {
		unseen[c.revision(e)] = true
	}
	for _, e := range direct {
		delete(unseen, c.revision(e))
	}
	if len(through) > len(direct)+len(unseen) {
		return fmt.Sprintf("is there as %v, and directly as %v", through, direct)
	}
	return ""
}

// A revision is the parts of a post whose change makes the reader take it for another.
type revision struct {
	title, text, host int
	date              time.Time
}

func (c *comparison) revision(e entry) (r revision) {
	unstable := c.site.unstableIDs
	if unstable {
		r.text = e.text.revision
	}
	if unstable || c.reader.copiesRevisions {
		r.title = e.title.revision
	}
	if unstable || c.reader.copiesRevisions || c.site.noIDs {
		r.host = c.host(e)
	}
	if unstable || (c.reader.copiesRedated && c.site.noIDs) {
		r.date = e.date
	}
	return r
}

// host numbers the site's newest host that an entry links to.
func (c *comparison) host(e entry) (newest int) {
	for i, h := range c.site.hosts {
		if slices.ContainsFunc(e.links, func(link string) bool { return strings.HasPrefix(link, h.url+"/posts/") }) {
			newest = i
		}
	}
	return newest
}

// staleness checks that the reader has each edit that it has directly.
func (c *comparison) staleness(p *post, direct, through []entry) string {
	// A reader that ignores edits has an older copy if it had the post sooner. And where
	// ids change, it sees edits directly only because it takes them for new posts.
	repeated := len(direct) > len(through)
	if c.reader.ignoresEdits && (c.early[p] || c.site.unstableIDs || repeated) {
		return ""
	}
	for _, part := range []struct {
		name string
		age  func(entry) int
		skip bool
	}{
		{name: "title", age: func(e entry) int { return e.title.revision }},
		{name: "text", age: func(e entry) int { return e.text.revision }},
		{name: "host", age: c.host},
		// Some readers keep the date that they first saw.
		{name: "date", age: func(e entry) int { return p.age(e.date) }, skip: c.site.uselessDates || c.early[p] || repeated},
	} {
		newest := func(copies []entry) (age int) {
			for _, e := range copies {
				age = max(age, part.age(e))
			}
			return age
		}
		if d, t := newest(direct), newest(through); t < d && !part.skip {
			return fmt.Sprintf("has %s %d, and %[1]s %[3]d directly", part.name, t, d)
		}
	}
	return ""
}

// damage checks that each part of an entry is as it is directly, or else as the publisher meant it.
func (c *comparison) damage(p *post, direct []entry, e entry) string {
	if len(direct) == 0 && c.sample != nil {
		direct = []entry{*c.sample}
	}
	like := func(same func(entry) bool) bool { return slices.ContainsFunc(direct, same) }
	title, text := c.meant(p)
	switch {
	case e.title.form() != title.form() && !like(func(d entry) bool { return d.title.form() == e.title.form() }):
		return fmt.Sprintf("has the title %q, which was written as %q", e.title.words, title.words)
	case e.text.form() != text.form() && !like(func(d entry) bool { return d.text.form() == e.text.form() }):
		return fmt.Sprintf("has the text %q, which was written as %q", e.text.words, text.words)
	case !c.site.uselessDates && p.age(e.date) == 0 && !like(func(d entry) bool { return d.date.Equal(e.date) }):
		return fmt.Sprintf("has the date %v, which it never had", e.date)
	}
	for _, link := range e.links {
		sameDirectly := func(d entry) bool {
			return slices.Contains(d.links, strings.ReplaceAll(link, p.mark.String()+"/", d.mark.String()+"/"))
		}
		if !c.leadsHome(p, link) && !like(sameDirectly) {
			return fmt.Sprintf("leads to %s, and directly to %v", link, linksOf(direct))
		}
	}
	for _, d := range direct {
		for _, link := range d.links {
			if !slices.ContainsFunc(e.links, func(other string) bool { return target(other) == target(link) }) {
				return fmt.Sprintf("has lost %s, and leads only to %v", link, e.links)
			}
		}
	}
	return ""
}

// target names what a link is for, wherever it leads: the page, the picture, the episode.
func target(link string) string { return numbers.ReplaceAllString(path.Base(link), "") }

// meant returns a post's title and text as its publisher wants them shown.
func (c *comparison) meant(p *post) (title, text wording) {
	return wording{words: p.Headline() + c.site.titleEnd}, wording{words: p.Words() + c.site.textEnd}
}

func (c *comparison) leadsHome(p *post, link string) bool {
	return link == "#note" || slices.ContainsFunc(c.site.hosts, func(h *host) bool {
		folder, _ := path.Split(link)
		return folder == h.url+p.Path() || link == h.url+"/about"
	})
}

func linksOf(copies []entry) []string {
	if len(copies) == 0 {
		return nil
	}
	return copies[0].links
}
