package web

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"feedweir/store/duration"

	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/tally"
	"feedweir/web/service"
)

func TestActivityIsCountedBySourceAndRange(t *testing.T) {
	r := newRig(t, rigOptions{})
	ids, posted := make([]string, 9), 0
	push := func(feed, entries int) {
		items := make([]string, entries)
		for i := range items {
			posted++
			items[i] = fmt.Sprint("entry-", posted)
		}
		_, err := r.store.AcceptPush(t.Context(), ids[feed], history.Arrival{Content: history.Bytes(rss("", items...))}, time.Hour)
		r.must(err)
		r.must(r.store.Tally.SaveCounts(t.Context()))
	}
	publisher := newSite(t, map[string]string{"/": rss("", "first")})
	r.polling()
	for i := range ids {
		ids[i] = r.add(fmt.Sprint(publisher.url, "/?page=", i), fmt.Sprintf(`"title":"Feed %d"`, i))
		r.awaitPoll(ids[i])
		r.api(http.MethodPost, "/feeds/"+ids[i]+"/pause", "")
	}
	push(0, 20)
	r.ahead.Store(int64(3 * duration.Day))
	for i := range ids {
		push(i, i+1)
	}
	r.store.Tally.Count(tally.Tally{ReaderRequests: 100, ReaderBytes: 5 << 20, UpstreamRequests: 25, UpstreamBytes: 1 << 20, Delays: [8]int64{1, 0, 5, 0, 0, 0, 0, 2}})

	for span, want := range map[string]string{
		"day":  "[Feed 8:9 Feed 7:8 Feed 6:7 Feed 5:6 Feed 4:5 Feed 3:4 Feed 2:3 Other feeds:3]",
		"week": "[Feed 0:21 Feed 8:9 Feed 7:8 Feed 6:7 Feed 5:6 Feed 4:5 Feed 3:4 Other feeds:5]",
	} {
		var got []string
		for _, source := range decode[service.Overview](r.api(http.MethodGet, "/overview?range="+span, "")).Activity.Sources {
			var sum int64
			for _, n := range source.Entries {
				sum += n
			}
			got = append(got, fmt.Sprint(source.Title, ":", sum))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("the %s has %v, want %s", span, got, want)
		}
	}
	r.page("/admin/").says("75% fewer", "Bytes saved4 MiB", "45 of them pushed", "Half were found in under 15 min")
	r.send(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+password).says(
		`feedweir_feeds{state="paused"} 9`, `feedweir_feeds{state="failing"} 0`, `feedweir_new_entries_total{via="push"} 65`, "feedweir_reader_requests_total 100",
		`feedweir_entry_delay_seconds_bucket{le="900"} 6`, "feedweir_entry_delay_seconds_count 8", "go_goroutines")
}

func TestOverviewNamesTheLatestFailuresAndCountsTheRest(t *testing.T) {
	r := newRig(t, rigOptions{})
	for i := range 9 {
		r.change(r.add(fmt.Sprintf("https://%d.example/", i)), func(f *feeds.Feed) {
			f.Poll.Failure, f.Poll.FailingSince = &feeds.Failure{Message: "it broke"}, time.Now().Add(-time.Duration(i)*time.Hour)
		})
	}
	var hosts []string
	for _, feed := range decode[service.Overview](r.api(http.MethodGet, "/overview", "")).Failing {
		hosts = append(hosts, feed.Host)
	}
	if !slices.Equal(hosts, []string{"0.example", "1.example", "2.example", "3.example", "4.example", "5.example"}) {
		t.Errorf("got %v", hosts)
	}
	r.page("/admin/").says("It broke.", "And 3 more.")
}

func TestHabitLeavesOutTheUndatedEntriesThatAFeedCameWith(t *testing.T) {
	publisher := newSite(t, map[string]string{"/": rss("Notes", "a", "b")})
	r := newRig(t, rigOptions{}).polling()
	id := r.add(publisher.url)
	r.awaitPoll(id)
	publisher.publish("/", rss("Notes", "c", "a", "b"))
	r.api(http.MethodPost, "/feeds/"+id+"/fetch", "")
	r.awaitPoll(id)
	if feed := decode[service.Feed](r.api(http.MethodGet, "/feeds/"+id, "")); slices.Max(feed.Posts[:]) != 1 || len(feed.Fetches) != 2 {
		t.Errorf("after %d fetches the habit is %v", len(feed.Fetches), feed.Posts)
	}
}

func TestOverviewTellsOfAClockThatJumped(t *testing.T) {
	r := newRig(t, rigOptions{})
	r.stopImports()
	r.must(r.store.DoubtClock(t.Context()))
	r.api(http.MethodGet, "/overview", "").says(`"warnings":[]`)
	r.ahead.Store(int64(3 * duration.Day))
	r.page("/admin/").says("The clock jumped 3 days forward")
	r.ahead.Store(0)
	r.page("/admin/").says("The clock jumped 3 days back")
}
