package poller

import (
	"net/http"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

func TestANodeThatStallsAfterItsClaimCannotUndercutTheFloor(t *testing.T) {
	for stall, want := range map[time.Duration]string{
		db.Lease:               "0s 1h0m10s 1h15m10s",
		db.Lease + time.Second: "0s 1h15m10s",
	} {
		r := newRig(t)
		site := r.newSite(reply(http.StatusOK, rss("", 1)))
		r.enrol(site.url)
		r.runUntil(time.Hour - time.Second)
		r.clock.Add(int64(time.Second))
		claims, err := r.store.Polling.Claim(t.Context(), 1, r.pace())
		r.must(err)
		r.clock.Add(int64(stall))

		// The request may leave, but its result never reaches the store.
		_, err = r.store.Feeds.Update(t.Context(), claims[0].Feed.ID, func(feed *feeds.Feed, _ *feeds.Journal) error {
			feed.Poll.Claims++
			return nil
		})
		r.must(err)
		r.poll(t.Context(), &claims[0])
		r.runUntil(80 * time.Minute)
		r.wantVisits(site, want)
	}
}
