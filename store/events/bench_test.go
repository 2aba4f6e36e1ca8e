package events_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/accounts"
	"feedweir/store/badgerdb"
	"feedweir/store/events"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
)

// BenchmarkKeysPage times a key's page of 100 events, in logs that hold more and more of another key's.
func BenchmarkKeysPage(b *testing.B) {
	const page = 100
	for _, between := range []int{1, 30, 300} {
		b.Run(fmt.Sprint(page*between, " other events"), func(b *testing.B) {
			must := func(err error) {
				b.Helper()
				if err != nil {
					b.Fatal(err)
				}
			}
			ctx := b.Context()
			s, err := badgerdb.Open(b.TempDir(), store.Options{})
			must(err)
			defer s.Close()
			posts := 0
			post := func(id string, entries int) {
				var raw strings.Builder
				for range entries {
					posts++
					fmt.Fprintf(&raw, "<item><guid>urn:%[1]d</guid><title>Post %[1]d</title><description>Text</description></item>", posts)
				}
				feed := `<rss version="2.0"><channel><title>F</title>` + raw.String() + "</channel></rss>"
				_, err := s.Feeds.RequestPoll(ctx, id)
				must(err)
				claims, err := s.Polling.Claim(ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }})
				must(err)
				_, err = s.FinishPoll(ctx, &claims[0], store.PollResult{
					Arrival: &history.Arrival{Content: history.Bytes(feed)}, Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {},
				})
				must(err)
			}
			follow := func(url string) (keyID, feedID string) {
				key, _, err := s.Accounts.NewKey(ctx, accounts.KeySettings{Scopes: accounts.ScopeFollow | accounts.ScopeEvents})
				must(err)
				status, _, err := s.Access.PutFollow(ctx, key.ID, "feed", feeds.Address{URL: url})
				must(err)
				pass, err := s.Access.Resolve(ctx, status.Address)
				must(err)
				post(pass.Feed.ID, 1)
				return key.ID, pass.Feed.ID
			}
			key, own := follow("https://own.example/")
			_, other := follow("https://other.example/")
			for range page {
				post(own, 1)
				post(other, between)
			}
			must(s.Events.Index(ctx, time.Hour))
			for b.Loop() {
				for q, got := (events.Query{Limit: page, Filter: events.Filter{Key: key}}), 0; got < page; {
					next, err := s.Events.Events(ctx, q)
					must(err)
					got += len(next.Events)
					q.After = next.Next
					if got < page && !next.More {
						b.Fatalf("got %d events", got)
					}
				}
			}
		})
	}
}
