package document

import "strings"

func indexJSON(doc *Document, text []byte) error {
	body := &doc.Body
	*body = Body{Format: JSON, Bytes: text}
	note := func(kind markKind, start, end int) {
		body.Marks = append(body.Marks, mark{Kind: kind, Span: span{Start: start, End: end}})
	}
	var dates []entryDates
	first := true
	for name, v := range jsonRoot(text).children() {
		switch name {
		case "title":
			doc.Title = plainTitle([]byte(v.text()), textTitle)
		case "home_page_url":
			doc.SiteURL = reportedURL(v.text())
		case "feed_url":
			doc.Self = reportedURL(v.text())
			note(selfMark, v.start, v.end)
		case "next_url":
			note(historyMark, v.start, v.end)
		case "items":
			for _, item := range v.children() {
				e, d := jsonEntry(item)
				doc.Entries, dates = append(doc.Entries, e), append(dates, d)
				body.Spans = append(body.Spans, span{Start: item.start, End: item.end})
			}
			note(tailMark, v.end-1, v.end-1)
		}
		if describesJSONFeed(name) {
			doc.Meta.add(v.sum(name))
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

func jsonEntry(item jsonValue) (e Entry, dates entryDates) {
	var id string
	for name, v := range item.children() {
		sum := &e.Content
		switch name {
		case "id":
			if id = strings.TrimSpace(v.text()); strings.IndexByte("-0123456789", v.raw()[0]) >= 0 {
				id = string(v.raw())
			}
		case "url":
			e.Link = reportedURL(v.text())
		case "title":
			e.Title = plainTitle([]byte(v.text()), textTitle)
		case "date_published":
			sum, dates.published = &e.Dates, dateText([]byte(v.text()))
		case "date_modified":
			sum, dates.updated = &e.Dates, dateText([]byte(v.text()))
		}
		sum.add(v.sum(name))
	}
	e.identify(id)
	return e, dates
}
