package document

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"feedweir/store/document/internal/patch"
)

func parseJSON(text []byte, base base, limit int) (*Document, error) {
	text, truncated, err := repairJSON(text, limit)
	if err != nil {
		return nil, err
	}
	root := jsonRoot(text)
	items, err := findItems(root)
	if err != nil {
		return nil, err
	}
	doc := &Document{Truncated: truncated}
	c := jsonCleaner{doc, patch.New(text, limit), base}
	c.feed(root, items)
	if err := c.out.Err(); err != nil {
		return nil, limitError(err)
	}
	return doc, indexJSON(doc, c.out.Bytes())
}

// findItems decides whether root is a feed, and returns its items member, if it has one.
func findItems(root jsonValue) (items jsonValue, err error) {
	var versioned, titled, failure bool
	for name, v := range root.children() {
		switch name {
		case "version":
			versioned = strings.Contains(v.text(), "jsonfeed.org/version/")
		case "title":
			titled = v.is('"')
		case "items":
			items = v
		case "error", "errors", "message":
			failure = true
		}
	}
	count, readable := 0, false
	for _, item := range items.children() {
		if count++; count > maxEntries {
			return items, errEntries
		}
		for name := range item.children() {
			readable = readable || name == "content_html" || name == "content_text"
		}
	}
	switch {
	case items.is('[') && (versioned || titled && readable), versioned && titled && !failure && (items.end == 0 || items.is('n')):
		return items, nil
	case failure:
		return items, fmt.Errorf("%w: it is a JSON error message", ErrNotFeed)
	}
	return items, fmt.Errorf("%w: it is JSON without the version and items of a JSON Feed", ErrNotFeed)
}

type jsonCleaner struct {
	doc  *Document
	out  *patch.Buffer
	base base
}

func (c jsonCleaner) feed(root, items jsonValue) {
	c.filter(root, func(name string, v jsonValue) bool {
		if name == "hubs" {
			c.hubs(v)
		}
		return name != "hubs" && (name != "items" || v.start == items.start)
	}, func(name string, v jsonValue) {
		switch {
		case name != "items":
			c.links(name, v)
		case v.is('['):
			c.filter(v, func(_ string, item jsonValue) bool { return item.is('{') }, c.linksWithin)
		default: // null, as some encoders write an empty list
			c.out.Replace(v.start, v.end, "[]")
		}
	})
	if items.end == 0 {
		c.out.Replace(root.end-1, root.end-1, `,"items":[]`)
	}
}

// filter removes, with their commas, the children that are not to be kept, and visits the others.
func (c jsonCleaner) filter(parent jsonValue, keep func(string, jsonValue) bool, visit func(string, jsonValue)) {
	previous, first := 0, true
	for name, v := range parent.children() {
		switch {
		case keep(name, v):
			visit(name, v)
			first = false
		case first:
			c.out.Replace(v.lead, skipJSONSpace(v.src, v.end), "")
		default:
			c.out.Replace(previous, v.end, "")
		}
		previous = v.end
	}
}

func (c jsonCleaner) hubs(list jsonValue) {
	for _, hub := range list.children() {
		var kind, address string
		for name, v := range hub.children() {
			switch name {
			case "type":
				kind = strings.ToLower(v.text())
			case "url":
				address = strings.TrimSpace(v.text())
			}
		}
		if kind == "websub" || kind == "pubsubhubbub" {
			c.doc.addHub(c.base.absolute(address))
		}
	}
}

func (c jsonCleaner) linksWithin(_ string, object jsonValue) {
	for name, v := range object.children() {
		c.links(name, v)
	}
}

func (c jsonCleaner) links(name string, v jsonValue) {
	switch name {
	case "url", "external_url", "image", "banner_image", "avatar", "home_page_url", "feed_url", "next_url", "icon", "favicon":
		c.base.editURL([]byte(v.text()), c.editString(v))
	case "content_html":
		c.base.editHTML([]byte(v.text()), c.editString(v))
	case "author":
		c.linksWithin(name, v)
	case "authors", "attachments":
		for _, element := range v.children() {
			for name, member := range element.children() {
				if member.is('"') {
					c.links(name, member)
				}
			}
		}
	}
}

// editString carries edits of a string's value over to its spelling.
func (c jsonCleaner) editString(v jsonValue) editFunc {
	pos, decoded := v.start+1, 0
	seek := func(offset int) int {
		for decoded < offset {
			spelled, size := jsonChar(v.src[pos:v.end])
			pos, decoded = pos+spelled, decoded+size
		}
		return pos
	}
	return func(start, end int, text string) {
		quoted := strings.ReplaceAll(jsonString(text), `\u0026`, "&")
		c.out.Replace(seek(start), seek(end), quoted[1:len(quoted)-1])
	}
}

// jsonChar measures the byte or escape that b begins with, as spelled and as decoded.
func jsonChar(b []byte) (spelled, decoded int) {
	const size = len(`\u0000`)
	unit := func(b []byte) rune {
		if !bytes.HasPrefix(b, []byte(`\u`)) {
			return -1
		}
		n, _ := strconv.ParseUint(string(b[2:size]), 16, 16) // it is known to be valid
		return rune(n)
	}
	if b[0] != '\\' {
		return 1, 1
	}
	switch r := unit(b); {
	case r < 0:
		return 2, 1
	case !utf16.IsSurrogate(r):
		return size, utf8.RuneLen(r)
	case utf16.DecodeRune(r, unit(b[size:])) != utf8.RuneError:
		return 2 * size, utf8.UTFMax
	}
	return size, utf8.RuneLen(utf8.RuneError)
}
