package enginetest

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/history"
)

func identityCases() []testCase {
	cases := []testCase{
		storeCase("a post that only looks like an old one is new", recurringPosts),
		storeCase("a renamed entry that comes back has its old id", renamedReturns),
		storeCase("a renamed entry that was edited is stored once", renamedAndEdited),
		storeCase("a new address brings no old post again", newAddress),
		storeCase("after a move, a new post under an old title is new", oldTitleAfterMove),
		storeCase("after a move, reworded and untitled posts are known by their dates", rewordedAfterMove),
		storeCase("after a move, a day alone does not make a post an old one", sameDayAfterMove),
		storeCase("a purge reaches feeds that were merged, by the id of either", purgeAcrossMerge),
		storeCase("a counter that changes makes no event", changingCounter),
		storeCase("a charset setting brings no old post again", newCharset),
		storeCase("a date that moves to now is served", dateMovesToNow),
		storeCase("an entry that is always dated now is served once its date stays", alwaysDatedNow),
	}
	for what, unstable := range instabilities() {
		cases = append(cases, storeCase("posts are known though "+what, func(f *fixture) { unstableFeed(f, unstable) }))
	}
	return cases
}

var (
	entryID   = regexp.MustCompile(`<id>(urn:entry:\d+)[^<]*</id>`)
	entryLink = regexp.MustCompile(`<link href="([^"]*)"/>`)
)

// An instability spoils a document in another way at each time.
type instability func(raw string, now time.Time) string

func freshIDs(raw string, now time.Time) string {
	return entryID.ReplaceAllString(raw, fmt.Sprintf("<id>$1:%d</id>", now.Unix()))
}

func freshLinks(raw string, now time.Time) string {
	return entryLink.ReplaceAllString(raw, fmt.Sprintf(`<link href="$1?session=%d"/>`, now.Unix()))
}

func instabilities() map[string]instability {
	noIDs := func(raw string) string { return entryID.ReplaceAllString(raw, "") }
	return map[string]instability{
		"their ids change":                   freshIDs,
		"their ids and links change":         func(raw string, now time.Time) string { return freshIDs(freshLinks(raw, now), now) },
		"their ids and dates change":         func(raw string, now time.Time) string { return freshIDs(dated(raw, now), now) },
		"their ids, links and dates change":  func(raw string, now time.Time) string { return freshIDs(freshLinks(dated(raw, now), now), now) },
		"they have no ids, and links change": func(raw string, now time.Time) string { return freshLinks(noIDs(raw), now) },
		"they have no dates, and ids change": func(raw string, now time.Time) string { return freshIDs(dated(raw, time.Time{}), now) },
		"they have no links, and ids change": func(raw string, now time.Time) string { return freshIDs(entryLink.ReplaceAllString(raw, ""), now) },
		"they share one link, and ids change": func(raw string, now time.Time) string {
			return freshIDs(entryLink.ReplaceAllString(raw, `<link href="https://example.com/"/>`), now)
		},
	}
}

// ids lists the ids by which readers know the window's entries.
func (f *fixture) ids() (ids []string) {
	reading, err := f.History.Read(f.t.Context(), f.id)
	f.must(err)
	for i := range reading.Body.Len() {
		ids = append(ids, reading.Body.Entry(i).Item().ID)
	}
	return ids
}

func unstableFeed(f *fixture, spoil instability) {
	poll := func(names string) feeds.Change { return f.poll(spoil(atom(names), f.Now().Add(time.Hour))) }
	poll("3 2 1")
	start := f.version()
	ids := f.ids()
	for range 3 {
		want(f, "a change", poll("3 2 1").Changed, false)
	}
	want(f, "new", poll("4 3 2").New, 1)
	want(f, "the ids of the old posts", fmt.Sprint(f.ids()[1:]), fmt.Sprint(ids[:2]))
	for _, names := range []string{"4 3 2", "5 4 3", "7 6 5", "7 6 5"} {
		poll(names)
	}
	f.catchesUp(start, "7 6 5 4")
	f.logs("new:4 new:5 new:6 new:7")
	journal, err := f.Feeds.Journal(f.t.Context(), f.id)
	f.must(err)
	want(f, "posts taught to the schedule", len(journal.Unlearned), 7)

	cut := spoil(atom("8 7 6 5"), f.Now().Add(time.Hour))
	want(f, "new in a document that is cut off", f.poll(cut[:strings.LastIndex(cut, "</entry>")]).New, 1)
}

func recurringPosts(f *fixture) {
	alike := func(names string) string {
		raw := entryTitle.ReplaceAllString(atom(names), "<title>Build failed</title>")
		return entryLink.ReplaceAllString(raw, `<link href="https://example.com/status"/>`)
	}
	f.poll(alike("1"))
	want(f, "alone, with another date", f.poll(alike("2")).New, 1)
	want(f, "alone, with no date", f.poll(dated(alike("3"), time.Time{})).New+f.poll(dated(alike("4"), time.Time{})).New, 2)

	horoscope := func(day string) string {
		raw := strings.ReplaceAll(dated(atom("12 11 10"), time.Time{}), "</entry>", "<summary>For "+day+"</summary></entry>")
		return strings.ReplaceAll(raw, "</id>", day+"</id>")
	}
	f.poll(horoscope("Monday"))
	want(f, "the same links and titles, with new texts", f.poll(horoscope("Tuesday")).New, 3)

	sameDay := func(names string) string { return dated(atom(names), f.feed().Added) }
	f.poll(strings.Replace(sameDay("23 22 21 20"), "entry 20", "Engineer wanted", 1))
	want(f, "one with an old one's title and day", f.poll(strings.Replace(sameDay("27 26 25 24"), "entry 24", "Engineer wanted", 1)).New, 4)
}

func renamedReturns(f *fixture) {
	f.poll(freshIDs(atom("3 1 2"), f.Now()))
	first := f.ids()[1]
	f.poll(freshIDs(atom("3 4 2"), f.Now()))
	want(f, "new", f.poll(freshIDs(atom("1 3 4"), f.Now())).New, 0)
	want(f, "its id", f.ids()[0], first)
}

func renamedAndEdited(f *fixture) {
	f.poll(freshIDs(atom("3 2 1"), f.Now()))
	start := f.version()
	want(f, "new", f.poll(freshIDs(atom("3 2' 1"), f.Now())).New, 0)
	f.poll(freshIDs(atom("6 5 4"), f.Now()))
	f.catchesUp(start, "6 5 4 2'")
}

func newAddress(f *fixture) {
	f.poll(atom("3 2"))
	f.poll(atom("5 4 3"))
	ids := f.ids()
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Move(f.address("https://new.example/rss")) }))
	var items strings.Builder
	for n := 6; n > 0; n-- {
		fmt.Fprintf(&items, `<item><guid>https://new.example/?p=%d</guid><title>entry %[1]d</title><description>Rewritten.</description>
			<link>https://new.example/post-%[1]d</link><pubDate>Wed, 01 Jan 2025 %02d:30:00 GMT</pubDate></item>`, n, n)
	}
	moved := `<rss version="2.0"><channel><title>Feed</title>` + items.String() + `</channel></rss>`
	f.poll(moved)
	want(f, "the old posts' ids", fmt.Sprint(f.ids()[1:5]), fmt.Sprint(append(ids, "urn:entry:2")))
	f.poll(strings.Replace(moved, "Rewritten.", "Edited.", 2))
	want(f, "their ids after an edit", fmt.Sprint(f.ids()[1:4]), fmt.Sprint(ids))
	f.logs("new:4 new:5 new:6 updated:6 updated:5")
}

func newCharset(f *fixture) {
	const cyrillic = "\xef\xf0\xe8\xe2\xe5\xf2" // in windows-1251
	feed := func(items ...string) string {
		return `<?xml version="1.0" encoding="iso-8859-1"?><rss version="2.0"><channel><title>Feed</title><item><description>` +
			strings.Join(items, "</description></item><item><description>") + `</description></item></channel></rss>`
	}
	f.poll(feed(cyrillic+"2", cyrillic+"1"))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Settings.Charset = "windows-1251" }))
	change := f.poll(feed(cyrillic+"2", cyrillic+"1"))
	want(f, "a version with nothing new", change.Changed && change.New == 0, true)
	reading, err := f.History.Read(f.t.Context(), f.id)
	f.must(err)
	want(f, "entries that read right", strings.Count(string(reading.Body.Bytes), "привет"), 2)
	want(f, "new", f.poll(feed(cyrillic+"3", cyrillic+"2", cyrillic+"1")).New, 1)
}

// pollRedated polls a feed whose first entry has a date, and reports whether readers get that date.
func (f *fixture) pollRedated(date time.Time) (served bool) {
	f.poll(strings.Replace(atom("2 1"), "2025-01-01T02:00:00Z", date.Format(time.RFC3339), 1))
	reading, err := f.History.Read(f.t.Context(), f.id)
	f.must(err)
	return strings.Contains(string(reading.Body.Bytes), date.Format(time.RFC3339))
}

func dateMovesToNow(f *fixture) {
	f.poll(atom("2 1"))
	want(f, "served", f.pollRedated(f.Now().Add(time.Hour)), true)
	f.logs("")
}

func alwaysDatedNow(f *fixture) {
	f.poll(atom("2 1"))
	f.pollRedated(f.Now().Add(time.Hour))
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Poll.ETag = `"1"` }))
	want(f, "served at its second move", f.pollRedated(f.Now().Add(time.Hour)), false)
	want(f, "the ETag, whose 304s would hide that it stays", f.feed().Poll.ETag, "")
	want(f, "served at its third move", f.pollRedated(f.Now().Add(time.Hour)), false)
	want(f, "served when it stays", f.pollRedated(f.Now()), true)
}

// movedSite writes a feed as another site would, with the titles in the place of entries' own.
func (f *fixture) movedSite(names string, titles ...string) string {
	f.must(f.change(f.id, func(feed *feeds.Feed) { feed.Move(f.address("https://new.example/rss")) }))
	raw := strings.NewReplacer("urn:entry:", "urn:new:", "example.com", "new.example", "</entry>", "<content>New markup</content></entry>").Replace(atom(names))
	return strings.NewReplacer(titles...).Replace(raw)
}

func oldTitleAfterMove(f *fixture) {
	f.poll(strings.Replace(atom("3 2 1"), "entry 1", "Open thread", 1))
	want(f, "new", f.poll(f.movedSite("4 3 2", "entry 4", "Open thread")).New, 1)
	want(f, "the ids", fmt.Sprint(f.ids()), "[urn:new:4 urn:entry:3 urn:entry:2]")
}

func rewordedAfterMove(f *fixture) {
	f.poll(strings.NewReplacer("entry 3", "It's here", "entry 2", "").Replace(atom("3 2 1")))
	want(f, "new", f.poll(f.movedSite("4 3 2 1", "entry 3", "It&#8217;s here!", "entry 2", "", "entry 1", "Reworded")).New, 1)
	want(f, "the ids", fmt.Sprint(f.ids()), "[urn:new:4 urn:entry:3 urn:entry:2 urn:entry:1]")
}

func changingCounter(f *fixture) {
	viewed := func(times int) string {
		counter := fmt.Sprintf(`<m:community xmlns:m="http://search.yahoo.com/mrss/"><m:statistics views="%d"/></m:community></entry>`, times)
		return strings.ReplaceAll(atom("2 1"), "</entry>", counter)
	}
	f.poll(viewed(1))
	f.poll(viewed(2))
	f.logs("")
}

func sameDayAfterMove(f *fixture) {
	byDay := strings.NewReplacer("01T01", "01T00", "01T02", "02T00", "01T03", "03T00")
	f.poll(byDay.Replace(atom("3 2 1")))
	want(f, "new", f.poll(byDay.Replace(f.movedSite("3", "entry 3", "We have moved"))).New, 1)
}

func purgeAcrossMerge(f *fixture) {
	old := f.id
	f.poll(atom("3 2 1"))
	f.must(f.change(old, func(feed *feeds.Feed) { feed.Settings.Paused = true }))
	f.id = f.enrol("https://new.example/feed").ID
	f.poll(strings.ReplaceAll(atom("3 2 1"), "urn:entry:", "urn:new:"))
	_, err := f.Merge(f.t.Context(), old, f.id)
	f.must(err)
	f.must(f.PurgeEntry(f.t.Context(), old, "urn:entry:2"))
	f.must(f.PurgeEntry(f.t.Context(), f.id, "urn:new:1"))
	f.shows("3")
	f.id = old
	want(f, "all that the merged feed keeps", f.browse(history.Selection{}), "3")
}
