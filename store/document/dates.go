package document

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/mmcdole/gofeed"
	jsonfeed "github.com/mmcdole/gofeed/json"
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
	text = bytes.TrimSpace(text)
	if len(text) > maxDate {
		return ""
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

// setDates reads dates[i] into doc.Entries[i]. Having gofeed read an entry costs
// more than all the rest of Parse, so only an entry with an odd date goes to it.
// It reports whether all were read.
func setDates(doc *Document, dates []entryDates) (all bool) {
	odd := 0
	for i, d := range dates {
		if d == (entryDates{}) {
			continue // it has none, or has them from a memo
		}
		published, usualPublished := usualDate(d.published)
		updated, usualUpdated := usualDate(d.updated)
		usual := usualPublished && usualUpdated
		if !usual {
			odd++
		}
		if !usual && odd <= maxOddDates {
			item := doc.Body.Entry(i).read()
			if !usualPublished {
				published = item.Published
			}
			if !usualUpdated {
				updated = item.Modified
			}
		}
		doc.Entries[i].Published = published
		doc.Entries[i].Updated = updated
	}
	return odd <= maxOddDates
}

// parseDate returns a date in UTC, or zero if it is unreadable.
func parseDate(text string) time.Time {
	text = dateText([]byte(text))
	if t, usual := usualDate(text); usual {
		return utc(&t)
	}
	return correctDate(text, new(gofeedDate(text)))
}

// correctDate returns the date that gofeed read from text, unless that is in a
// language or a time zone that gofeed does not know.
func correctDate(text string, read *time.Time) time.Time {
	text = dateText([]byte(text))
	if _, usual := usualDate(text); usual {
		return utc(read)
	}
	local, offset, named := cutZone(text)
	if !named && !utc(read).IsZero() {
		return utc(read)
	}
	t := localDate(local)
	if t.IsZero() && named {
		t = cmp.Or(gofeedDate(local), gofeedDate(local+" GMT"))
	}
	if t.IsZero() {
		return utc(read)
	}
	return utc(new(t.Add(-offset)))
}

// gofeedDate reaches gofeed's date parser, which is not exported.
func gofeedDate(text string) time.Time {
	feed, err := new(gofeed.DefaultJSONTranslator).Translate(&jsonfeed.Feed{Items: []*jsonfeed.Item{{DatePublished: text}}})
	if err != nil {
		return time.Time{}
	}
	return utc(feed.Items[0].PublishedParsed)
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
