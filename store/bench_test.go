package store_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/events"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
	"feedweir/store/polling"
)

// A bench is an embedded store with some feeds.
type bench struct {
	*testing.B
	store *store.Store
	wait  time.Duration // from a poll to the next
}

func newBench(b *testing.B, feedCount, hostCount int) bench {
	s, err := badgerdb.Open(b.TempDir(), store.Options{})
	x := bench{B: b, store: s}
	x.must(err)
	b.Cleanup(func() { x.must(s.Close()) })
	var enrolling sync.WaitGroup
	for first := range 50 {
		enrolling.Go(func() {
			for i := first; i < feedCount; i += 50 {
				address := feeds.Address{URL: fmt.Sprintf("https://host%d.test/%d", i%hostCount, i)}
				if _, _, err := s.Feeds.Enrol(b.Context(), catalog.Enrolment{Address: address, Kept: true}); err != nil {
					b.Error(err)
				}
			}
		})
	}
	enrolling.Wait()
	return x
}

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// poll polls the feeds that one claim gives, and counts them. An empty document stands for a 304.
func (b bench) poll(document string) int {
	ctx := b.Context()
	_, err := b.store.Hosts.NextPollDue(ctx)
	b.must(err)
	claims, err := b.store.Polling.Claim(ctx, 100, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }})
	b.must(err)
	result := store.PollResult{Conclude: func(feed *feeds.Feed, journal *feeds.Journal, _ feeds.Change) {
		now := b.store.Now()
		feed.Poll.Planned = now.Add(b.wait)
		feed.Poll.Succeeded = now
		journal.Record(feeds.Fetch{At: now, Outcome: feeds.OutcomeNotModified})
	}}
	if document != "" {
		result.Arrival = &history.Arrival{Content: history.Bytes(document)}
	}
	var finishing sync.WaitGroup
	for _, claim := range claims {
		finishing.Go(func() {
			if _, err := b.store.FinishPoll(ctx, &claim, result); err != nil {
				b.Error(err)
			}
		})
	}
	finishing.Wait()
	return len(claims)
}

// items returns the entries of a podcast, numbered from 1.
func items(count int) []string {
	const format = `<item><guid>urn:%[1]d</guid><title>Episode %[1]d</title><link>https://example.com/%[1]d</link><pubDate>%[2]s</pubDate>` +
		`<enclosure url="https://example.com/%[1]d.mp3" type="audio/mpeg" length="1000"/><description>%[3]s</description></item>`
	all := make([]string, count)
	for i := range all {
		date := time.Unix(1_500_000_000+int64(i)*3600, 0).UTC().Format(time.RFC1123Z)
		text := fmt.Sprintf(`&lt;p&gt;Some words about the episode with the number %d, and &lt;a href="https://example.com/"&gt;a link&lt;/a&gt;.&lt;/p&gt;`, i)
		all[i] = fmt.Sprintf(format, i+1, date, strings.Repeat(text, 10))
	}
	return all
}

func rss(items []string) string {
	return `<rss version="2.0"><channel><title>Podcast</title>` + strings.Join(items, "\n") + "</channel></rss>"
}

// BenchmarkUnchangedPolls is the store's share of polls that get a 304.
func BenchmarkUnchangedPolls(b *testing.B) {
	x := newBench(b, 20_000, 5000)
	polls := 0
	for b.Loop() {
		polls += x.poll("")
	}
	b.ReportMetric(float64(polls)/b.Elapsed().Seconds(), "polls/s")
}

// BenchmarkRequestedPolls asks for polls that were not due, which leaves deleted keys all over the index of due times.
func BenchmarkRequestedPolls(b *testing.B) {
	x := newBench(b, 100, 100)
	x.wait = 24 * time.Hour
	var ids []string
	for feed, err := range x.store.Feeds.All(b.Context()) {
		x.must(err)
		ids = append(ids, feed.ID)
	}
	for x.poll("") > 0 {
		continue
	}
	for i := 0; b.Loop(); i++ {
		_, err := x.store.Feeds.RequestPoll(b.Context(), ids[i%len(ids)])
		x.must(err)
		x.poll("")
	}
}

// BenchmarkChangedPoll is the store's share of a poll that brings one new entry.
func BenchmarkChangedPoll(b *testing.B) {
	const most = 10_000
	for _, window := range []int{20, 5000} {
		b.Run(fmt.Sprint(window, " entries"), func(b *testing.B) {
			x := newBench(b, 1, 1)
			all := items(window + most)
			x.poll(rss(all[:window]))
			b.ReportAllocs()
			for first := 1; b.Loop(); first++ {
				if first > most {
					b.Fatal("out of entries: lower -benchtime")
				}
				x.poll(rss(all[first : first+window]))
			}
		})
	}
}

// BenchmarkEvents reads by cursor 2,000 events, which came by turns from 200 feeds.
func BenchmarkEvents(b *testing.B) {
	const feedCount, window, news = 200, 20, 10
	x := newBench(b, feedCount, feedCount)
	all := items(window + news)
	for first := range news + 1 {
		for polls := 0; polls < feedCount; {
			polls += x.poll(rss(all[first : first+window]))
		}
	}
	read := 0
	b.ReportAllocs()
	for b.Loop() {
		for page := (events.Page{More: true}); page.More; {
			var err error
			page, err = x.store.Events.Events(b.Context(), events.Query{After: page.Next, Limit: 1000})
			x.must(err)
			read += len(page.Events)
		}
	}
	b.ReportMetric(float64(read)/b.Elapsed().Seconds(), "events/s")
}
