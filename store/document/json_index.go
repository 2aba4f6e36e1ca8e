package document

import (
	"feedweir/store/document/internal/markup"
)

func indexJSON(doc *Document, text []byte) error {
	body := &doc.Body
	*body = Body{Format: JSON, Bytes: text}
	note := func(kind markKind, start, end int) {
		body.Marks = append(body.Marks, mark{Kind: kind, Span: span{Start: start, End: end}})
	}
	var dates []entryDates
	digests, first := new(jsonDigester), true
	for name, v := range jsonRoot(text).children() {
		switch name {
		case "title":
			doc.Title = plainTitle(v.bytes(), plainKind)
		case "home_page_url":
			doc.SiteURL = reportedURL(v.text())
		case "feed_url":
			doc.Self = reportedURL(v.text())
			note(selfMark, v.start, v.end)
		case "next_url":
			note(historyMark, v.start, v.end)
		case "items":
			for _, item := range v.children() {
				e, d := jsonEntry(item, digests)
				doc.Entries, dates = append(doc.Entries, e), append(dates, d)
				body.Spans = append(body.Spans, span{Start: item.start, End: item.end})
			}
			note(tailMark, v.end-1, v.end-1)
		}
		if describesJSONFeed(name) {
			doc.Meta.add(digests.sum(name, v))
		}
		if first {
			note(headMark, v.end, v.end)
			first = false
		}
		if len(body.Marks) > maxMarks {
			return errMarks
		}
	}
	setDates(doc.Entries, dates)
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
	var idSum Sum
	for name, v := range item.children() {
		sum := &e.WithoutID
		switch name {
		case "id":
			sum, id = &idSum, jsonID(v.raw())
		case "url":
			e.Link = reportedURL(v.text())
		case "title":
			e.Title = plainTitle(v.bytes(), plainKind)
		case "date_published":
			sum, dates.published = &e.Dates, dateText(v.bytes())
		case "date_modified":
			sum, dates.updated = &e.Dates, dateText(v.bytes())
		}
		sum.add(digests.sum(name, v))
	}
	e.identify(id, idSum)
	return e, dates
}

// A jsonDigester is blind to layout, escapes and the order of members. It reads
// each byte once, however deep it lies.
type jsonDigester struct {
	levels [markup.MaxDepth + 1]digester
}

func (d *jsonDigester) sum(name string, v jsonValue) Sum {
	d.levels[0].structure('"', []byte(name))
	d.value(0, v.src, v.start)
	return d.levels[0].sum()
}

// value feeds the value at start to the digester of a level, and returns where what follows it starts.
func (d *jsonDigester) value(level int, src []byte, start int) int {
	out, i := &d.levels[level], start
	switch src[start] {
	case '{':
		var members Sum
		for i = skipJSONSpace(src, i+1); src[i] != '}'; {
			i = d.value(level+1, src, d.value(level+1, src, i))
			members.add(d.levels[level+1].sum())
		}
		out.structure('{', members[:])
	case '[':
		out.structure('[')
		for i = skipJSONSpace(src, i+1); src[i] != ']'; {
			i = d.value(level, src, i)
		}
		out.structure(']')
	case '"':
		v := jsonAt(src, start)
		out.structure('"')
		out.text(v.bytes())
		i = v.end - 1
	default:
		v := jsonAt(src, start)
		out.structure('0', v.raw())
		i = v.end - 1
	}
	return skipJSONSpace(src, i+1)
}
