package hosts_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/internal/model"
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

func item(t rapid.TB, host string, n int) store.ImportItem {
	t.Helper()
	address, err := store.ParseAddress(fmt.Sprintf("https://%s/%d", host, n))
	must(t, err)
	return store.ImportItem{Address: address}
}

func hourly() store.Pace {
	return store.Pace{Provisional: func(*store.Feed) time.Duration { return time.Hour }}
}

// The zero Share, which feeds of format version 1 have, is among those drawn.
func TestAHostsSummaryFollowsItsFeeds(outer *testing.T) {
	ctx, now, runs := outer.Context(), noon, 0
	s := open(outer, &now)
	rapid.Check(outer, func(t *rapid.T) {
		runs++
		name := fmt.Sprintf("host%d.example", runs)
		feeds := map[string]store.Feed{}
		for range 8 {
			feed, _, err := s.Enrol(ctx, store.Enrolment{Address: item(t, name, rapid.IntRange(0, 3).Draw(t, "feed")).Address, Kept: true})
			must(t, err)
			due := noon.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "hour")) * time.Hour)
			share := rapid.SampledFrom([]store.Share{{}, {Urgent: true, Demand: 672}, {Patience: time.Minute, Demand: 300}, {Patience: time.Hour, Demand: 7}}).Draw(t, "share")
			action := rapid.SampledFrom([]string{"keep", "plan", "plan", "pause", "remove"}).Draw(t, "action")
			feeds[feed.ID], err = s.UpdateFeed(ctx, feed.ID, func(feed *store.Feed, _ *store.Journal) error {
				if feed.Settings.Paused = action == "pause"; action == "plan" {
					feed.Poll.Planned, feed.Poll.Share = due, share
				}
				return nil
			})
			must(t, err)
			if action == "remove" {
				must(t, s.Remove(ctx, feed.ID))
				delete(feeds, feed.ID)
			}

			var demand, unfetched int
			var earliest time.Time
			for _, feed := range feeds {
				if feed.Settings.Paused {
					continue
				}
				demand, earliest = demand+feed.Poll.Share.Demand, model.Earlier(earliest, feed.Poll.Planned)
				if feed.Poll.Share.First {
					unfetched++
				}
			}
			host, err := s.Host(ctx, name)
			must(t, err)
			if host.Ration.Demand != demand || host.Ration.Unfetched != unfetched || !host.Heads[1].Equal(earliest) {
				t.Fatalf("got %+v from %v, want a demand of %d, %d unfetched, from %v", host.Ration, host.Heads, demand, unfetched, earliest)
			}
		}
	})
}

// BenchmarkPollAtOneHost shows that a claim and a finish cost the same however many feeds a host has.
func BenchmarkPollAtOneHost(b *testing.B) {
	for _, feeds := range []int{100, 10_000} {
		b.Run(fmt.Sprint(feeds), func(b *testing.B) {
			ctx, now := b.Context(), noon
			s := open(b, &now)
			var items []store.ImportItem
			for n := range feeds {
				items = append(items, item(b, "example.com", n))
			}
			job, err := s.BeginImport(ctx, items, nil)
			must(b, err)
			must(b, s.FinishImport(ctx, job.ID))
			polls := 0
			result := store.PollResult{Conclude: func(feed *store.Feed, _ *store.Journal, _ store.Change) {
				feed.Poll.Planned, feed.Poll.Share = now, store.Share{Patience: time.Second << (polls % 16), Demand: 50}
			}}
			for b.Loop() {
				now, polls = now.Add(time.Second), polls+1
				claims, err := s.ClaimPolls(ctx, 1, hourly())
				must(b, err)
				_, err = s.FinishPoll(ctx, &claims[0], result)
				must(b, err)
			}
		})
	}
}
