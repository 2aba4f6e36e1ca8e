package document

import (
	"cmp"
	"strings"

	"feedweir/store/document/internal/markup"
)

// entry cleans the current element as an entry.
func (c *cleaner) entry(name string, outer base) {
	c.entries++
	if c.recall() {
		return
	}
	start := c.Start
	core := c.core
	c.adoptNamespace()
	inner := c.innerBase(outer)
	link, guid := c.findLink(inner)
	if !strings.Contains(guid, "/") {
		guid = "" // a number or a hash, whatever it claims
	}
	c.page = parseBase(cmp.Or(link, inner.absolute(guid)))
	c.element(name, otherContent, outer)
	// Readers take a guid for the link, and would look for a relative one on the
	// proxy. It is an id too, and must not change.
	if link == "" && guid != "" && !hasScheme([]byte(guid)) && c.page.origin != "" {
		prefix := prefixOf(c.Name)
		c.out.Replace(c.Start, c.Start, "<"+prefix+"link>"+markup.Escape(inner.absolute(guid))+"</"+prefix+"link>")
	}
	c.core = core
	c.page = base{}
	if !c.out.EditedPast(start) {
		c.clean = append(c.clean, c.cleanEntry(start))
	}
}

// findLink looks ahead in the current entry for its absolute link, and for a guid that may stand for one.
func (c *cleaner) findLink(base base) (link, guid string) {
	defer c.Rewind(c.Start, c.Depth)
	for kind := range c.Content() {
		if kind != markup.StartTag {
			continue
		}
		name := c.name()
		ref := ""
		switch {
		case name == "rss:link":
			ref = leadingText(c.Scanner)
		case c.atPermalink(name):
			guid = cmp.Or(guid, leadingText(c.Scanner))
		default:
			ref = c.pageLink(name)
		}
		if ref == "" {
			continue
		}
		// In RSS, its own link outranks Atom's.
		ref = c.innerBase(base).absolute(ref)
		if name == "rss:link" || c.format == Atom {
			return ref, guid
		}
		link = cmp.Or(link, ref)
	}
	return link, guid
}

// ofHTML returns the base of an entry's HTML. Readers resolve that against the
// entry's page, not against the feed, unless there is an xml:base.
func (b base) ofHTML(page base) base {
	if b.declared || page.origin == "" {
		return b
	}
	page.scheme = cmp.Or(b.scheme, page.scheme) // a link that still says http must not take "//host/a.png" there
	return page
}
