package document

import (
	"bytes"
	"strings"
	"time"
)

const (
	maxDate = 80 // bytes
	// gofeed tries some two hundred layouts before it gives up, so the odd dates
	// of entries past this many in one document stay unread.
	maxOddDates = 10_000
)

// usualLayouts are those of RFC 822 and RFC 3339, short of the named time zones.
var usualLayouts = []string{
	"Mon, 2 Jan 2006 15:04:05 -0700", time.RFC3339, "Mon, 2 Jan 2006 15:04:05 GMT", "Mon, 2 Jan 2006 15:04:05 UTC",
	"2006-01-02T15:04Z07:00", time.DateOnly,
}

// entryDates are an entry's dates as written.
type entryDates struct{ published, updated string }

func dateText(text []byte) string {
	if text = bytes.TrimSpace(text); len(text) > maxDate {
		return ""
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

// setDates reads dates[i] into doc.Entries[i]. Having gofeed read an entry costs
// more than all the rest of Parse, so only an entry with an odd date goes to it.
func setDates(doc *Document, dates []entryDates) {
	odd := 0
	for i, d := range dates {
		published, usualPublished := usualDate(d.published)
		updated, usualUpdated := usualDate(d.updated)
		if (!usualPublished || !usualUpdated) && odd < maxOddDates {
			odd++
			item := doc.Body.Entry(i).read()
			if !usualPublished {
				published = item.Published
			}
			if !usualUpdated {
				updated = item.Modified
			}
		}
		doc.Entries[i].Published, doc.Entries[i].Updated = published, updated
	}
}

func usualDate(text string) (_ time.Time, usual bool) {
	if text == "" {
		return time.Time{}, true
	}
	for _, layout := range usualLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
