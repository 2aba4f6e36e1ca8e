package document

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"feedweir/store/document/internal/markup"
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
	c := jsonCleaner{doc, patch.New(text, limit), base, limit}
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
			titled = v.Type == gjson.String
		case "items":
			items = v
		case "error", "errors", "message":
			failure = true
		}
	}
	count := 0
	readable := false
	for _, item := range items.children() {
		count++
		if count > maxEntries {
			return items, errEntries
		}
		for name := range item.children() {
			readable = readable || name == "content_html" || name == "content_text"
		}
	}
	switch {
	case items.IsArray() && (versioned || titled && readable), versioned && titled && !failure && items.Type == gjson.Null:
		return items, nil
	case failure:
		return items, fmt.Errorf("%w: it is a JSON error message", ErrNotFeed)
	}
	return items, fmt.Errorf("%w: it is JSON without the version and items of a JSON Feed", ErrNotFeed)
}

type jsonCleaner struct {
	doc   *Document
	out   *patch.Buffer
	base  base
	limit int
}

func (c jsonCleaner) feed(root, items jsonValue) {
	c.filter(root, func(name string, v jsonValue) bool {
		if name == "hubs" {
			c.hubs(v)
		}
		return name != "hubs" && (name != "items" || v.Index == items.Index)
	}, func(name string, v jsonValue) {
		switch {
		case name != "items":
			c.links(name, v)
		case v.IsArray():
			c.filter(v, func(_ string, item jsonValue) bool { return item.IsObject() }, c.item)
		default: // null, as some encoders write an empty list
			c.out.Replace(v.Index, v.end(), "[]")
		}
	})
	if !items.Exists() {
		c.out.Replace(root.end()-1, root.end()-1, `,"items":[]`)
	}
}

// filter removes, with their commas, the children that are not to be kept, and visits the others.
func (c jsonCleaner) filter(parent jsonValue, keep func(string, jsonValue) bool, visit func(string, jsonValue)) {
	previous := 0
	first := true
	for name, v := range parent.children() {
		switch {
		case keep(name, v):
			visit(name, v)
			first = false
		case first:
			after := parent.Raw[v.end()-parent.Index:]
			c.out.Replace(v.lead, parent.end()-len(strings.TrimLeft(after, markup.Space+",")), "")
		default:
			c.out.Replace(previous, v.end(), "")
		}
		previous = v.end()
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

func (c jsonCleaner) item(_ string, item jsonValue) {
	page := parseBase(c.base.absolute(strings.TrimSpace(item.Get("url").Str)))
	for name, v := range item.children() {
		if name == "content_html" {
			c.editString(v, c.base.ofHTML(page).editHTML)
		} else {
			c.links(name, v)
		}
	}
}

// links edits a member of the feed or of an item.
func (c jsonCleaner) links(name string, v jsonValue) {
	switch name {
	case "author":
		c.addresses(v)
	case "authors", "attachments":
		for _, element := range v.children() {
			c.addresses(element)
		}
	default:
		c.address(name, v)
	}
}

func (c jsonCleaner) addresses(object jsonValue) {
	for name, v := range object.children() {
		c.address(name, v)
	}
}

func (c jsonCleaner) address(name string, v jsonValue) {
	switch name {
	case "url", "external_url", "image", "banner_image", "avatar", "home_page_url", "feed_url", "next_url", "icon", "favicon":
		c.editString(v, c.base.editURL)
	}
}

// editString spells a string anew, if there is anything to edit in it.
func (c jsonCleaner) editString(v jsonValue, edit func([]byte, editFunc)) {
	text := []byte(v.text())
	edited := patch.New(text, c.limit)
	edit(text, edited.Replace)
	if result := edited.Bytes(); edited.Err() != nil {
		c.out.Refuse()
	} else if !bytes.Equal(result, text) {
		c.out.Replace(v.Index, v.end(), jsonString(string(result)))
	}
}
