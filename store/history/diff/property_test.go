package diff_test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// A model is a feed's stored entries, kept in memory as package history would keep them.
type model struct {
	diff.Stored
	t   *rapid.T
	now time.Time
	// announced and shown count, by a post's number, its events and the documents that had it.
	announced, shown map[int]int
}

func (m *model) apply(result *diff.Result) {
	if !result.Dirty {
		return
	}
	m.Ledger = result.Ledger
	if result.Change.Changed {
		m.Body = result.Body
		m.Feed.Edition.Version = result.Version
		m.Feed.Edition.First = cmp.Or(m.Feed.Edition.First, result.Version)
		m.Feed.Edition.Size = len(result.Body.Bytes)
	}
	for _, changed := range result.Others {
		m.Others = append(slices.DeleteFunc(m.Others, func(k diff.Kept) bool { return k.Key == changed.Key }), changed)
	}
	m.Others = slices.DeleteFunc(m.Others, func(k diff.Kept) bool {
		return slices.ContainsFunc(m.Ledger.Entries, func(e diff.Entry) bool { return e.Key == k.Key })
	})
	for _, k := range m.all() {
		if slices.Contains(result.New, k.Key) {
			m.announced[numberOf(k.Fragment)]++
		}
	}
}

func (m *model) all() []diff.Kept {
	all := slices.Clone(m.Others)
	for i, e := range m.Ledger.Entries {
		all = append(all, diff.Kept{Entry: e, Fragment: m.Body.Entry(i)})
	}
	return all
}

func (m *model) parse(entries []string) *document.Document {
	doc, err := document.Parse([]byte(`<feed xmlns="http://www.w3.org/2005/Atom"><title>Feed</title>`+strings.Join(entries, "")+`</feed>`), document.Source{})
	if err != nil {
		m.t.Fatal(err)
	}
	for i := range doc.Entries {
		m.shown[numberOf(doc.Body.Entry(i))]++
	}
	return doc
}

func (m *model) poll(entries []string) {
	result := diff.Polled(&m.Stored, m.parse(entries), m.now)
	m.Feed.Poll.Succeeded = m.now
	m.Feed.Poll.Doubts++
	if !result.Change.Doubted {
		m.Feed.Poll.Doubts = 0
	}
	m.apply(result)
}

func (m *model) wait(d time.Duration) {
	m.now = m.now.Add(d)
	due := slices.DeleteFunc(slices.Clone(m.Others), func(k diff.Kept) bool {
		return k.State != diff.Held || m.now.Sub(k.Since.Time()) < diff.HoldFor
	})
	m.apply(diff.Release(&m.Stored, due, m.now))
}

var postNumber = regexp.MustCompile(`/post-(\d+)`)

func numberOf(f document.Fragment) int {
	number, _ := strconv.Atoi(string(postNumber.FindSubmatch(f.Bytes)[1]))
	return number
}

type post struct {
	number int
	date   time.Time
	title  string
	words  int
}

// on writes the post as a site does. Each site has its own ids, links and markup.
func (p post) on(site int, stub bool) string {
	content := fmt.Sprintf("<content>Site %d, post %d.%s</content>", site, p.number, strings.Repeat(" Word.", p.words))
	if stub {
		content = ""
	}
	return fmt.Sprintf(`<entry><id>urn:%d:%d</id><title>%s%s</title><link href="https://site%[1]d.example/post-%[2]d"/><published>%[5]s</published>%[6]s</entry>`,
		site, p.number, p.title, strings.Repeat("!", site), p.date.Format(time.RFC3339), content)
}

func TestADisorderlyPublisherAndHubLoseNoEntryAndRepeatNone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), announced: map[int]int{}, shown: map[int]int{}}
		m.Feed = feeds.Feed{URL: "https://site0.example/feed", Added: m.now}
		m.Retention = 90 * 24 * time.Hour
		var live, pushable []post // newest first
		var site, count int
		publish := func(t *rapid.T) {
			count++
			m.wait(time.Duration(rapid.IntRange(1, 600).Draw(t, "minutes")) * time.Minute)
			title := rapid.SampledFrom([]string{"Open thread", "", fmt.Sprint("Post ", count)}).Draw(t, "title")
			p := post{count, m.now, title, rapid.SampledFrom([]int{1, 200, 200}).Draw(t, "words")}
			live = slices.Insert(live, 0, p)
			pushable = append(pushable, p)
		}
		window := func(from int) (entries []string) {
			for _, p := range live[min(from, len(live)):min(from+4, len(live))] {
				entries = append(entries, p.on(site, false))
			}
			return entries
		}
		for range 4 {
			publish(t)
		}
		m.poll(window(0))

		t.Repeat(map[string]func(*rapid.T){
			"publish": publish,
			"outage": func(t *rapid.T) {
				for range 6 {
					publish(t)
				}
				m.wait(46 * time.Hour)
			},
			"poll":             func(*rapid.T) { m.poll(window(0)) },
			"poll an old copy": func(t *rapid.T) { m.poll(window(rapid.IntRange(1, 2).Draw(t, "behind"))) },
			"poll a reordered one": func(t *rapid.T) {
				m.poll(rapid.Permutation(window(0)).Draw(t, "order"))
			},
			"poll one that lists a post twice": func(t *rapid.T) {
				entries := window(0)
				m.poll(append(entries, rapid.SampledFrom(entries).Draw(t, "repeated")))
			},
			"push or retry": func(t *rapid.T) {
				if len(pushable) > 0 {
					entry := rapid.SampledFrom(pushable).Draw(t, "post").on(site, rapid.Bool().Draw(t, "stub"))
					m.apply(diff.Pushed(&m.Stored, m.parse([]string{entry}), m.now))
				}
			},
			"delete": func(t *rapid.T) {
				if len(live) > 6 {
					at := rapid.IntRange(0, 3).Draw(t, "place")
					live = slices.Delete(live, at, at+1)
				}
			},
			"move": func(*rapid.T) {
				site++
				m.Feed.Move(feeds.Address{URL: fmt.Sprintf("https://site%d.example/feed", site)})
				m.poll(window(0))
				// The new site has the old posts that it lists, and its hub tells only of later ones.
				live = live[:4]
				pushable = nil
			},
		})

		m.wait(2 * diff.HoldFor)
		kept := map[int]diff.State{}
		for _, k := range m.all() {
			kept[numberOf(k.Fragment)] = k.State
		}
		for number := range m.shown {
			state, isKept := kept[number]
			if !isKept || state == diff.Held || (!state.Served() && !state.Restorable()) {
				t.Errorf("post %d was shown, and is kept: %v, in state %d", number, isKept, state)
			}
			if m.announced[number] > 1 {
				t.Errorf("post %d was announced %d times", number, m.announced[number])
			}
		}
	})
}

func TestPostsThatShareAnIDAreEachKeptAndAnnouncedOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), announced: map[int]int{}, shown: map[int]int{}}
		var live []string
		for number := range 12 {
			// A post takes the id of the one before it, or has its own.
			id := number - number%2*rapid.IntRange(0, 1).Draw(t, "shared")
			live = slices.Insert(live, 0, fmt.Sprintf(`<entry><id>urn:%d</id><title>Post %d</title><link href="https://site.example/post-%[2]d"/></entry>`, id, number))
			m.wait(time.Hour)
			m.poll(live[:min(len(live), 3)])
		}
		kept := map[int]int{}
		for _, k := range m.all() {
			kept[numberOf(k.Fragment)]++
		}
		for number := range m.shown {
			if kept[number] != 1 || m.announced[number] != 1 {
				t.Errorf("post %d is kept %d times, and was announced %d times", number, kept[number], m.announced[number])
			}
		}
	})
}

// Formats 1 and 2 stored an entry that was listed twice under two keys of its own, and neither as a copy.
func TestAnEntryListedTwiceIsKnownUnderTheKeysOfEarlierReleases(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), announced: map[int]int{}, shown: map[int]int{}}
		entry := func(number int) string {
			return fmt.Sprintf(`<entry><id>urn:%d</id><title>Post %[1]d</title><link href="https://site.example/post-%[1]d"/></entry>`, number)
		}
		stored := m.parse([]string{entry(1), entry(0), entry(0)})
		stored.Entries[1].Key = document.Sum{1}
		stored.Entries[2].Copy = false
		m.apply(diff.Polled(&m.Stored, stored, m.now))
		clear(m.announced)

		live := []string{entry(1), entry(0)}
		for number := 2; number < 6; number++ {
			live = slices.Insert(live, 0, entry(number))
			m.wait(time.Hour)
			m.poll(slices.Concat(live, slices.Repeat([]string{entry(0)}, rapid.IntRange(0, 2).Draw(t, "copies"))))
		}
		if want := map[int]int{2: 1, 3: 1, 4: 1, 5: 1}; !maps.Equal(m.announced, want) {
			t.Errorf("announced %v, want %v", m.announced, want)
		}
	})
}
