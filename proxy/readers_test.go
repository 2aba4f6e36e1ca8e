package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"feedweir/store"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
)

func TestOnlyAClientThatMeansItGetsADelta(t *testing.T) {
	const feedparser = "application/atom+xml,application/rdf+xml,application/rss+xml,application/x-netcdf,application/xml;q=0.9,text/xml;q=0.2,*/*;q=0.1"
	for _, c := range []struct {
		config          Config
		agent, accept   string
		status, entries int
	}{
		{Config{}, "Newsboat/2.21", "*/*", http.StatusIMUsed, 1},
		{Config{NoDeltas: true}, "Newsboat/2.21", "*/*", http.StatusOK, 2},
		{Config{}, "rss2email/3.13.1", feedparser, http.StatusOK, 2},
		{Config{}, "a script's own name", feedparser, http.StatusOK, 2},
		{Config{}, "feedparser/6.0.10", "*/*", http.StatusOK, 2},
	} {
		r := newRig(t, c.config)
		id := r.enrol(feedAddress, atom(1, 1))
		etag := r.get("/f/" + id).Header().Get("ETag")
		r.poll(id, atom(2, 1))
		reply := r.get("/f/"+id, "If-None-Match", etag, "A-IM", "feed", "User-Agent", c.agent, "Accept", c.accept)
		want(t, c.agent+": status", reply.Code, c.status)
		want(t, c.agent+": entries", len(r.itemsIn(reply)), c.entries)
	}
}

func TestWithTheStoreAwayAReaderThatIsBehindGetsTheWindow(t *testing.T) {
	r := newRig(t, Config{})
	path := "/f/" + r.enrol(feedAddress, atom(2, 1))
	first := r.get(path).Header()
	r.poll(path[3:], atom(3, 2))
	r.get(path)
	r.must(r.store.Close())
	for _, method := range []string{"", "feed"} {
		reply := r.get(path, "If-None-Match", first.Get("ETag"), "A-IM", method)
		want(t, "status", reply.Code, http.StatusOK)
		want(t, "the body", reply.Body.String(), atom(3, 2))
		want(t, "ETag", reply.Header().Get("ETag"), first.Get("ETag"))
		want(t, "Last-Modified", reply.Header().Get("Last-Modified"), first.Get("Last-Modified"))
	}
	r.open(r.config)
}

func TestLastModifiedIsNeverAheadOfTheClock(t *testing.T) {
	r := newRig(t, Config{})
	id := r.enrol(feedAddress, atom(1, 1))
	has := map[item]bool{}
	date := ""
	read := func() int {
		reply := r.get("/f/"+id, "If-Modified-Since", date)
		date = reply.Header().Get("Last-Modified")
		if modified, err := http.ParseTime(date); err != nil || modified.After(r.now()) {
			t.Fatalf("Last-Modified is %q at %v", date, r.now())
		}
		if reply.Code == http.StatusOK {
			for _, i := range r.itemsIn(reply) {
				has[i] = true
			}
		}
		return reply.Code
	}
	read()
	for n := 2; n <= 60; n++ {
		r.clock.Add(int64(100 * time.Millisecond))
		r.poll(id, atom(n, n-1))
		if n%10 == 0 {
			read()
		}
	}
	want(t, "entries", len(has), 60)
	r.clock.Add(int64(time.Minute))
	read()
	want(t, "once the clock has caught up", read(), http.StatusNotModified)
}

func TestABodyIsDatedAfterTheReadersCopyOrNotAtAll(t *testing.T) {
	r := newRig(t, Config{})
	id := r.enrol(feedAddress, atom(1, 1))
	first := r.get("/f/" + id).Header()
	etag := first.Get("ETag")
	date := first.Get("Last-Modified")
	r.poll(id, atom(2, 2))

	for _, deltas := range []string{"", "feed"} {
		reply := r.get("/f/"+id, "If-None-Match", etag, "If-Modified-Since", date, "A-IM", deltas)
		want(t, "the new entry is there", len(r.itemsIn(reply)) > 0, true)
		want(t, "Last-Modified within the same second", reply.Header().Get("Last-Modified"), "")
	}
	want(t, "Last-Modified for a reader that has only dates", r.get("/f/"+id, "If-Modified-Since", date).Header().Get("Last-Modified"), date)

	r.clock.Add(int64(time.Second))
	reply := r.get("/f/"+id, "If-None-Match", etag, "If-Modified-Since", date)
	want(t, "Last-Modified a second later", reply.Header().Get("Last-Modified"), r.now().UTC().Format(http.TimeFormat))
}

func TestSuccessiveRepliesCloseAGapOfTwentyThousandEntries(t *testing.T) {
	if testing.Short() {
		t.Skip("it stores 12 MB of entries")
	}
	const gap, width = 20_000, 500
	r := newRig(t, Config{CacheSize: 64 << 20})
	id := r.enrol(feedAddress, atom(1, 1))
	first := r.get("/f/" + id).Header()
	for n := width + 1; n <= gap+1; n += width {
		r.clock.Add(int64(time.Hour))
		r.poll(id, strings.ReplaceAll(atom(n, n-width+1), "</entry>", "<summary>"+strings.Repeat("words ", 80)+"</summary></entry>"))
	}
	r.clock.Add(int64(time.Hour))
	for _, s := range []sleeper{
		{conditional: "If-None-Match", validator: "ETag"},
		{conditional: "If-Modified-Since", validator: "Last-Modified"},
		{conditional: "If-None-Match", validator: "ETag", delta: "feed"},
	} {
		has := map[item]bool{}
		replies := 0
		for value := first.Get(s.validator); replies < 10; replies++ {
			reply := r.get("/f/"+id, s.conditional, value, "A-IM", s.delta)
			value = reply.Header().Get(s.validator)
			if reply.Code == http.StatusNotModified {
				break
			}
			want(t, "a reply is under 4 MiB", reply.Body.Len() < 4<<20, true)
			for _, i := range r.itemsIn(reply) {
				has[i] = true
			}
			want(t, "the newest entry comes first", has[item{number: gap + 1}], true)
		}
		want(t, fmt.Sprint("entries by ", s), len(has), gap)
		want(t, fmt.Sprint("it took several replies, and then ended, by ", s), 2 < replies && replies < 10, true)
	}
}

func TestAFirstFetchIsAnsweredBeforeReadersGiveUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, Config{Access: AccessOpen})
		start := time.Now()
		queued := r.get("/feed/" + feedAddress)
		want(t, "status while it is queued", queued.Code, http.StatusGatewayTimeout)
		want(t, "the wait while it is queued", time.Since(start), 8*time.Second)

		claims, err := r.store.Polling.Claim(t.Context(), 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }})
		r.must(err)
		time.AfterFunc(14*time.Second, func() {
			_, err := r.store.FinishPoll(t.Context(), &claims[0], store.PollResult{
				Arrival:  &history.Arrival{Content: history.Bytes(atom(1, 1)), Source: document.Source{URL: feedAddress}},
				Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {},
			})
			want(t, "the poll's error", err, nil)
		})
		want(t, "a slow publisher is waited for", r.get("/feed/"+feedAddress).Body.String(), atom(1, 1))
	})
}
