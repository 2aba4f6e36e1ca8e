package hosts_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/feeds/imports"
	"feedweir/store/polling"
	"feedweir/store/polling/ration"
)

var noon = time.Date(2024, time.January, 8, 12, 0, 0, 0, time.UTC)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, now *time.Time) *store.Store {
	t.Helper()
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return *now }})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func item(t rapid.TB, host string, n int) imports.ImportItem {
	t.Helper()
	address, err := feeds.ParseAddress(fmt.Sprintf("https://%s/%d", host, n))
	must(t, err)
	return imports.ImportItem{Address: address}
}

func hourly() polling.Pace {
	return polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }}
}

// The zero Share, which feeds of format version 1 have, is among those drawn.
func TestAHostsSummaryFollowsItsFeeds(outer *testing.T) {
	ctx := outer.Context()
	now := noon
	runs := 0
	s := open(outer, &now)
	rapid.Check(outer, func(t *rapid.T) {
		runs++
		name := fmt.Sprintf("host%d.example", runs)
		byID := map[string]feeds.Feed{}
		for range 8 {
			feed, _, err := s.Feeds.Enrol(ctx, catalog.Enrolment{Address: item(t, name, rapid.IntRange(0, 3).Draw(t, "feed")).Address, Kept: true})
			must(t, err)
			due := noon.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "hour")) * time.Hour)
			share := rapid.SampledFrom([]ration.Share{{}, {Urgent: true, Demand: 672}, {Slack: time.Minute, Demand: 300}, {Slack: time.Hour, Demand: 7}}).Draw(t, "share")
			action := rapid.SampledFrom([]string{"keep", "plan", "plan", "pause", "remove"}).Draw(t, "action")
			byID[feed.ID], err = s.Feeds.Update(ctx, feed.ID, func(feed *feeds.Feed, _ *feeds.Journal) error {
				feed.Settings.Paused = action == "pause"
				if action == "plan" {
					feed.Poll.Planned = due
					feed.Poll.Share = share
				}
				return nil
			})
			must(t, err)
			if action == "remove" {
				must(t, s.Remove(ctx, feed.ID))
				delete(byID, feed.ID)
			}

			var demand, unfetched int
			var earliest time.Time
			for _, feed := range byID {
				if feed.Settings.Paused {
					continue
				}
				demand += feed.Poll.Share.Demand
				earliest = feeds.Earlier(earliest, feed.Poll.Planned)
				if feed.Poll.Share.First {
					unfetched++
				}
			}
			host, err := s.Hosts.Get(ctx, name)
			must(t, err)
			if host.Ration.Demand != demand || host.Ration.Unfetched != unfetched || !host.Heads[1].Equal(earliest) {
				t.Fatalf("got %+v from %v, want a demand of %d, %d unfetched, from %v", host.Ration, host.Heads, demand, unfetched, earliest)
			}
		}
	})
}

// BenchmarkPollAtOneHost shows that a claim and a finish cost the same however many feeds a host has.
func BenchmarkPollAtOneHost(b *testing.B) {
	for _, feedCount := range []int{100, 10_000} {
		b.Run(fmt.Sprint(feedCount), func(b *testing.B) {
			ctx := b.Context()
			now := noon
			s := open(b, &now)
			var items []imports.ImportItem
			for n := range feedCount {
				items = append(items, item(b, "example.com", n))
			}
			job, err := s.Imports.BeginImport(ctx, items, nil)
			must(b, err)
			must(b, s.Imports.FinishImport(ctx, job.ID))
			polls := 0
			result := store.PollResult{Conclude: func(feed *feeds.Feed, _ *feeds.Journal, _ feeds.Change) {
				feed.Poll.Planned = now
				feed.Poll.Share = ration.Share{Slack: time.Second << (polls % 16), Demand: 50}
			}}
			for b.Loop() {
				now = now.Add(time.Second)
				polls++
				claims, err := s.Polling.Claim(ctx, 1, hourly())
				must(b, err)
				_, err = s.FinishPoll(ctx, &claims[0], result)
				must(b, err)
			}
		})
	}
}
