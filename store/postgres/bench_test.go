package postgres

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/polling"
	"feedweir/store/postgres/postgrestest"
)

// BenchmarkPolls is the store's share of polls that get a 304: a claim and a finish each.
func BenchmarkPolls(b *testing.B) {
	ctx := b.Context()
	s, err := Open(ctx, postgrestest.Start(b).NewStore(b), store.Options{})
	must(b, err)
	defer s.Close()
	for i := range 2000 {
		address, err := feeds.ParseAddress(fmt.Sprintf("https://host%d.example/%d", i%500, i))
		must(b, err)
		_, _, err = s.Feeds.Enrol(ctx, catalog.Enrolment{Address: address, Kept: true})
		must(b, err)
	}
	pace := polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }}
	result := store.PollResult{Conclude: func(feed *feeds.Feed, journal *feeds.Journal, _ feeds.Change) {
		feed.Poll.Planned = s.Now()
		journal.Record(feeds.Fetch{At: s.Now(), Outcome: feeds.OutcomeNotModified})
	}}

	polls := 0
	for b.Loop() {
		claims, err := s.Polling.Claim(ctx, 100, pace)
		must(b, err)
		var finishing sync.WaitGroup
		for _, claim := range claims {
			finishing.Go(func() {
				if _, err := s.FinishPoll(ctx, &claim, result); err != nil {
					b.Error(err)
				}
			})
		}
		finishing.Wait()
		polls += len(claims)
	}
	b.ReportMetric(float64(polls)/b.Elapsed().Seconds(), "polls/s")
}
