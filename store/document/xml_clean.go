package document

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// A cleaner removes what would lead readers around the proxy or slow them, and makes links absolute.
type cleaner struct {
	feedWalker
	doc     *Document
	out     *patch.Buffer
	text    []byte // reused for each run of text
	entries int
	page    base // of the current entry
	hints   hintFields

	memos Memos
	frame uint64 // the frameDigest of the current root or channel
	clean []cleanEntry
}

// content says what the inside of an element is.
type content uint8

const (
	otherContent content = iota
	frameContent         // entries and the feed's metadata
	urlContent
	htmlContent  // escaped, or as child elements
	xhtmlContent // as child elements only
)

// cleanXML returns the edited text and the entries that needed no edit. It notes in doc the links that it removed.
func (p *parser) cleanXML(doc *Document, text []byte) ([]byte, []cleanEntry, error) {
	c := cleaner{feedWalker: walkFeed(text), doc: doc, out: patch.New(text, p.limit), memos: p.memos}
	c.channel("", p.base)
	if c.entries > maxEntries {
		return nil, nil, errEntries
	}
	if err := c.out.Err(); err != nil {
		return nil, nil, limitError(err)
	}
	doc.Hints.Interval = c.hints.interval()
	return c.out.Bytes(), c.clean, nil
}

// channel cleans the root or a channel.
func (c *cleaner) channel(name string, outer base) {
	around := c.frame
	c.frame = c.frameDigest(c.innerBase(outer))
	c.element(name, frameContent, outer)
	c.frame = around
}

func (c *cleaner) element(name string, inside content, outer base) {
	base := c.innerBase(outer)
	c.attributes(name, inside, outer, base)
	run := c.End // where the text since the last child starts
	for kind := range c.Content() {
		if c.out.Err() != nil || c.entries > maxEntries {
			return
		}
		if kind == markup.StartTag {
			c.textRun(run, c.Start, inside, base)
			c.child(inside, base)
			run = c.End
		}
	}
	c.textRun(run, c.Start, inside, base)
}

func (c *cleaner) child(parent content, base base) {
	name := c.name()
	switch {
	case parent == htmlContent || parent == xhtmlContent:
		c.element(name, xhtmlContent, base)
	case parent != frameContent:
		c.element(name, c.contentOf(name), base)
	case c.atChannel(name):
		c.adoptNamespace()
		c.channel(name, base)
	case c.atEntry(name):
		c.entry(name, base)
	case c.takeHint(name):
	case c.hasRel("hub"):
		href := c.innerBase(base).absolute(attr(&c.Scanner, "href"))
		c.doc.addHub(href)
		if c.hasRel("self") {
			c.doc.Self = reportedURL(href)
		}
		c.remove()
	case isMove(c.Name):
		c.doc.MovedTo = cmp.Or(c.doc.MovedTo, base.target(leadingText(c.Scanner)))
		c.remove()
	case name == "rss:redirect":
		c.doc.MovedTo = cmp.Or(c.doc.MovedTo, redirectTarget(c.Src[c.Start:], base))
		c.remove()
	case name == "rss:cloud", name == "podcast:podping":
		c.remove()
	default:
		c.element(name, c.contentOf(name), base)
	}
}

func (d *Document) addHub(address string) {
	address = reportedURL(address)
	if address != "" && len(d.Hubs) < maxHubs && !slices.Contains(d.Hubs, address) {
		d.Hubs = append(d.Hubs, address)
	}
}

func (c *cleaner) remove() {
	start := c.Start
	c.Leave(c.Depth)
	removeElement(c.out, start, c.End)
}

func removeElement(out *patch.Buffer, start, end int) {
	filler := ""
	if out.Follows(start, "]") {
		filler = " " // "]]" must not meet a ">" after the element
	}
	out.Replace(start, end, filler)
}

func (c *cleaner) contentOf(name string) content {
	switch name {
	case "rss:link", "rss:comments", "rss:docs", "rss:url", "atom:icon", "atom:logo", "atom:uri", "atom:url", "wfw:comment", "wfw:commentrss":
		return urlContent
	case "rss:description", "content:encoded", "dc:description", "itunes:summary":
		return htmlContent
	case "atom:content", "atom:summary", "atom:title", "atom:subtitle", "atom:tagline", "atom:rights", "media:description":
		switch kind := strings.ToLower(attr(&c.Scanner, "type")); {
		case strings.Contains(kind, "xhtml") && attr(&c.Scanner, "mode") != "escaped":
			return xhtmlContent
		case strings.Contains(kind, "html"):
			return htmlContent
		}
	}
	if strings.HasPrefix(name, "xhtml:") {
		return xhtmlContent
	}
	return otherContent
}

// isLinkAttr reports whether an attribute of a feed's element is an address, and not an id.
func isLinkAttr(element string, attr []byte) bool {
	switch string(attr) {
	case "href":
		return element == "atom:link" || element == "rss:link" || element == "itunes:image" || strings.HasPrefix(element, "podcast:")
	case "url":
		return element == "rss:enclosure" || element == "rss:source" || element == "enc:enclosure" ||
			strings.HasPrefix(element, "media:") || strings.HasPrefix(element, "podcast:")
	case "src":
		return element == "atom:content"
	case "uri":
		return element == "atom:generator" || element == "podcast:source"
	case "resource":
		return element == "enc:enclosure"
	}
	return false
}

func (c *cleaner) innerBase(outer base) base {
	for _, a := range c.Attrs {
		if string(a.Name) == "xml:base" {
			return outer.within(markup.Unescape(a.Value))
		}
	}
	return outer
}

func (c *cleaner) attributes(element string, inside content, outer, base base) {
	for _, a := range c.Attrs {
		if _, declaration := a.Declares(); declaration {
			continue
		}
		_, local := markup.SplitName(a.Name)
		value := markup.Unescape(a.Value)
		text := escapedText{Scanner: markup.Scan(c.Src[:a.ValueStart+len(a.Value)], a.ValueStart), out: c.out, pos: a.ValueStart}
		switch {
		case string(a.Name) == "xml:base":
			if !markup.IsBlank(value) {
				outer.editURL(value, text.replace)
			}
		case isLinkAttr(element, local):
			if element == "atom:link" || !markup.IsBlank(value) {
				base.editURL(value, text.replace)
			}
		case inside == xhtmlContent:
			_, tag := markup.SplitName(c.Name)
			for start, end := range htmlReferences(tag, local, value) {
				if prefix, drop := base.ofHTML(c.page).resolveInHTML(value[start:end]); prefix != "" {
					text.replace(start, start+drop, prefix)
				}
			}
		}
	}
}

// textRun edits the links in Src[start:end], which holds no tags.
func (c *cleaner) textRun(start, end int, inside content, base base) {
	if inside != urlContent && inside != htmlContent {
		return
	}
	c.text = slices.Grow(c.text[:0], end-start)
	for s := markup.Scan(c.Src[:end], start); s.Next(); {
		c.text = s.AppendText(c.text)
	}
	text := escapedText{Scanner: markup.Scan(c.Src[:end], start), out: c.out, pos: start}
	if inside == htmlContent {
		base.ofHTML(c.page).editHTML(c.text, text.replace)
	} else if len(bytes.TrimSpace(c.text)) > 0 {
		base.editURL(c.text, text.replace)
	}
}
