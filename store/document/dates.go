package document

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/mmcdole/gofeed/atom"

	"feedweir/store/document/internal/markup"
)

const (
	maxDate   = 80 // bytes
	dateBatch = 500
	// gofeed tries some two hundred layouts before it gives up, so odd dates
	// past this many in one document stay unread.
	maxOddDates = 20_000
)

// entryDates are an entry's dates as written.
type entryDates struct{ published, updated string }

func dateText(text []byte) string {
	if text = bytes.TrimSpace(text); len(text) > maxDate {
		return ""
	}
	return strings.Join(strings.Fields(string(text)), " ")
}

type oddDate struct {
	text string
	into *time.Time
}

// setDates reads dates[i] into entries[i].
func setDates(entries []Entry, dates []entryDates) {
	var odd []oddDate
	read := func(text string, into *time.Time) {
		if text == "" {
			return
		}
		for _, layout := range []string{time.RFC1123Z, time.RFC3339, "Mon, 02 Jan 2006 15:04:05 GMT"} {
			if t, err := time.Parse(layout, text); err == nil {
				*into = t.UTC()
				return
			}
		}
		if len(odd) < maxOddDates {
			odd = append(odd, oddDate{text, into})
		}
	}
	for i, d := range dates {
		read(d.published, &entries[i].Published)
		read(d.updated, &entries[i].Updated)
	}
	for batch := range slices.Chunk(odd, dateBatch) {
		readOddDates(batch)
	}
}

// readOddDates hands gofeed a feed of nothing but dates, as it does not export its date parser.
func readOddDates(dates []oddDate) {
	var skeleton strings.Builder
	for _, d := range dates {
		skeleton.WriteString("<entry><updated>" + markup.Escape(d.text) + "</updated></entry>")
	}
	feed, err := new(atom.Parser).Parse(strings.NewReader("<feed>" + skeleton.String() + "</feed>"))
	if err != nil {
		return
	}
	for i, entry := range feed.Entries {
		if entry.UpdatedParsed != nil {
			*dates[i].into = entry.UpdatedParsed.UTC()
		}
	}
}
