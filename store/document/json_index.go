package document

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"feedweir/store/document/internal/markup"
)

func indexJSON(doc *Document, text []byte) error {
	body := &doc.Body
	*body = Body{Format: JSON, Bytes: text}
	note := func(kind markKind, start, end int) {
		body.Marks = append(body.Marks, mark{Kind: kind, Span: span{Start: start, End: end}})
	}
	var dates []entryDates
	digests := new(jsonDigester)
	first := true
	for name, v := range jsonRoot(text).children() {
		switch name {
		case "title":
			doc.Title = plainTitle([]byte(v.text()), plainKind)
		case "home_page_url":
			doc.SiteURL = reportedURL(v.text())
		case "author":
			doc.addAuthor(jsonAuthor(v))
		case "authors":
			for _, author := range v.children() {
				doc.addAuthor(jsonAuthor(author))
			}
		case "feed_url":
			doc.Self = reportedURL(v.text())
			note(selfMark, v.Index, v.end())
		case "next_url":
			note(historyMark, v.Index, v.end())
		case "items":
			for _, item := range v.children() {
				e, d := jsonEntry(item, digests)
				doc.Entries = append(doc.Entries, e)
				dates = append(dates, d)
				body.Spans = append(body.Spans, span{Start: item.Index, End: item.end()})
			}
			note(tailMark, v.end()-1, v.end()-1)
		}
		if describesJSONFeed(name) {
			doc.Meta.add(digests.sum(name, v))
		}
		if first {
			note(headMark, v.end(), v.end())
			first = false
		}
		if len(body.Marks) > maxMarks {
			return errMarks
		}
	}
	setDates(doc, dates)
	return nil
}

// describesJSONFeed lists the specification's members. Build dates and generators
// have no standard names, so extensions cannot count as metadata.
func describesJSONFeed(name string) bool {
	switch name {
	case "version", "title", "home_page_url", "feed_url", "description", "next_url", "icon", "favicon",
		"author", "authors", "language", "expired":
		return true
	}
	return false
}

func jsonEntry(item jsonValue, digests *jsonDigester) (e Entry, dates entryDates) {
	var id string
	var identity Sum
	for name, v := range item.children() {
		sum := &e.Text
		switch name {
		case "id":
			sum = &identity
			id = jsonID([]byte(v.Raw))
		case "url":
			sum = &identity
			e.Link = reportedURL(v.text())
		case "title":
			e.Title = plainTitle([]byte(v.text()), plainKind)
		case "date_published":
			sum = &e.Dates
			dates.published = dateText([]byte(v.text()))
		case "date_modified":
			sum = &e.Dates
			dates.updated = dateText([]byte(v.text()))
		}
		sum.add(digests.sum(name, v))
		if v.Type != gjson.Null && strings.Trim(v.Raw, `"[]{}`+markup.Space) != "" {
			e.Fields |= fieldBit([]byte(name))
		}
	}
	e.identify(id, identity)
	return e, dates
}

// A jsonDigester is blind to layout, escapes and the order of members. It reads
// each byte once, however deep it lies.
type jsonDigester struct {
	tokens *json.Decoder
	levels [markup.MaxDepth + 1]digester
}

func (d *jsonDigester) sum(name string, v jsonValue) Sum {
	d.levels[0].structure('"', []byte(name))
	switch v.Type {
	case gjson.JSON: // only objects and arrays are worth a decoder
		d.tokens = json.NewDecoder(strings.NewReader(v.Raw))
		d.tokens.UseNumber()
		d.value(0)
	case gjson.String:
		d.levels[0].structure('"')
		d.levels[0].text([]byte(v.text()))
	default:
		d.levels[0].structure('0', []byte(v.Raw))
	}
	return d.levels[0].sum()
}

// value feeds the next value to the digester of a level.
func (d *jsonDigester) value(level int) {
	out := &d.levels[level]
	token, _ := d.tokens.Token() // the text is valid
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			var members Sum
			for d.tokens.More() {
				d.value(level + 1) // the name
				d.value(level + 1)
				members.add(d.levels[level+1].sum())
			}
			out.structure('{', members[:])
		} else {
			for out.structure('['); d.tokens.More(); {
				d.value(level)
			}
			out.structure(']')
		}
		_, _ = d.tokens.Token()
	case string:
		out.structure('"')
		out.text([]byte(token))
	case nil:
		out.structure('0', []byte("null"))
	default:
		out.structure('0', fmt.Append(nil, token))
	}
}
