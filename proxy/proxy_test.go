package proxy

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/tally"
)

func TestTheFirstReaderEnrolsAFeedAndTheNextHitsTheCache(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	first := r.firstFetch("/feed/"+feedAddress, &history.Arrival{Content: history.Bytes(atom(2, 1))}, nil)
	want(t, "the body", first.Body.String(), atom(2, 1))
	wantText(t, "Cache-Status", first.Header().Get("Cache-Status"), "fwd=uri-miss")

	next := r.get("/feed?url="+feedAddress, "Cache-Control", "no-cache")
	id := strings.TrimPrefix(strings.TrimSuffix(next.Header().Get("Link"), `>; rel="canonical"`), "</f/")
	for name, value := range map[string]string{
		"Cache-Status": "feedweir; hit", "Cache-Control": "max-age=60", "Vary": "Accept-Encoding",
		"Content-Type": "application/atom+xml; charset=utf-8", "Last-Modified": "Mon, 02 Mar 2026 12:00:00 GMT",
		"X-Content-Type-Options": "nosniff", "Content-Security-Policy": sandbox, "Etag": first.Header().Get("ETag"),
	} {
		want(t, name, next.Header().Get(name), value)
	}
	head := r.do(http.MethodHead, "/f/"+id)
	want(t, "HEAD's length", head.Header().Get("Content-Length"), next.Header().Get("Content-Length"))
	want(t, "HEAD's body", head.Body.Len(), 0)
	want(t, "POST", r.do(http.MethodPost, "/f/"+id).Code, http.StatusMethodNotAllowed)

	r.must(r.store.Remove(t.Context(), id))
	want(t, "a removed feed", r.get("/f/"+id).Code, http.StatusNotFound)
}

func TestAFailedFirstFetchIsOneLineAndIsRemembered(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	for cause, status := range map[feeds.Cause]int{
		feeds.CauseRefused: 403, feeds.CauseNotFound: 404, feeds.CauseGone: 410, feeds.CauseTimeout: 504,
		feeds.CauseRateLimited: 502, feeds.CauseNotFeed: 502, feeds.CauseStatus: 502, feeds.CauseTooLarge: 502,
	} {
		target := "/feed/https://example.com/" + string(cause)
		first := r.firstFetch(target, nil, &feeds.Failure{Cause: cause, Message: "<b>it\r\nfailed</b>"})
		want(t, string(cause), first.Code, status)
		want(t, "the body", first.Body.String(), "<b>it failed</b>\n")
		want(t, "its type", first.Header().Get("Content-Type"), "text/plain; charset=utf-8")
		want(t, "a retry", r.get(target).Code, status)
	}
	due, err := r.store.Hosts.NextPollDue(t.Context())
	r.must(err)
	want(t, "a retry queued a fetch", !due.IsZero(), false)
}

func TestValidatorsAreUnderstoodAsFrontServersBendThem(t *testing.T) {
	r := newRig(t, Config{})
	path := "/f/" + r.enrol(feedAddress, atom(2, 1))
	other := r.get("/f/" + r.enrol("https://other.example/", atom(2, 1))).Header().Get("ETag")
	header := r.get(path).Header()
	etag := header.Get("ETag")
	date := header.Get("Last-Modified")
	bare := strings.Trim(etag, `W/"`)

	r.restart()
	for _, tag := range []string{etag, `"` + bare + `"`, bare, `W/` + etag, `"` + bare + `-gzip"`, `"a,b", ` + etag + `, "c"`, "*"} {
		want(t, tag, r.get(path, "If-None-Match", tag).Code, http.StatusNotModified)
	}
	for _, since := range []string{date, date + "; length=99", "Monday, 02-Mar-26 12:00:05 GMT", "Mon, 02 Mar 2026 12:00:00 +0000"} {
		want(t, since, r.get(path, "If-Modified-Since", since).Code, http.StatusNotModified)
	}
	want(t, "another feed's tag, which outranks the date", r.get(path, "If-None-Match", other, "If-Modified-Since", date).Code, http.StatusOK)
	want(t, "a date in the future", r.get(path, "If-Modified-Since", "Fri, 01 Jan 2100 00:00:00 GMT").Code, http.StatusOK)
	want(t, "a 304's Link", r.get(path, "If-None-Match", etag).Header().Get("Link"), header.Get("Link"))

	r.poll(path[3:], atom(3, 1)) // within the same second
	want(t, "the old tag", r.get(path, "If-None-Match", etag).Code, http.StatusOK)
	want(t, "the old date", r.get(path, "If-Modified-Since", date).Code, http.StatusOK)
}

func TestEveryCodingDecodesToTheSameBytes(t *testing.T) {
	for _, size := range []int64{1, 8 << 20} { // a cache that holds nothing must still work
		r := newRig(t, Config{CacheSize: size})
		path := "/f/" + r.enrol(feedAddress, atom(50, 1))
		for accepted, coding := range map[string]string{
			"": "", "identity": "", "deflate": "", "gzip;q=0": "", "gzip;q=0.1, identity": "",
			"gzip": "gzip", "X-GZIP": "gzip", "*": "gzip", "br;q=0.5, gzip": "gzip",
			"gzip, deflate, br": "br", "gzip, br, zstd": "zstd",
		} {
			reply := r.get(path, "Accept-Encoding", accepted)
			want(t, accepted, reply.Header().Get("Content-Encoding"), coding)
			var decoder io.Reader = reply.Body
			var err error
			switch coding {
			case "gzip":
				decoder, err = gzip.NewReader(decoder)
			case "br":
				decoder = brotli.NewReader(decoder)
			case "zstd":
				decoder, err = zstd.NewReader(decoder, zstd.WithDecoderConcurrency(1))
			}
			r.must(err)
			decoded, err := io.ReadAll(decoder)
			r.must(err)
			want(t, accepted+" decodes", string(decoded), atom(50, 1))
		}
	}
}

func TestWithTheHubOnHeadersAndBodyNameOnlyUs(t *testing.T) {
	r := newRig(t, Config{PublicURL: "https://feeds.example/weir"})
	raw := strings.Replace(atom(1, 1), "<title>", `<link rel="hub" href="https://theirs.example/hub"/><link rel="self" href="https://theirs.example/"/><title>`, 1)
	id := r.enrol(feedAddress, raw)
	self := "https://feeds.example/weir/f/" + id

	reply := r.get("/f/"+id, "Host", "evil.example")
	want(t, "Link", reply.Header().Get("Link"), "<"+self+`>; rel="canonical", <https://feeds.example/weir/hub>; rel="hub", <`+self+`>; rel="self"`)
	wantText(t, "the body", reply.Body.String(), self)
	wantText(t, "the body", reply.Body.String(), "https://feeds.example/weir/hub")
	want(t, "the body names the publisher's", strings.Contains(reply.Body.String(), "theirs.example"), false)
	delivery, _, _, err := r.Render(t.Context(), id, 0)
	r.must(err)
	want(t, "a delivery", string(delivery), reply.Body.String())

	original := r.get("/f/" + id + "/original")
	want(t, "the original", original.Body.String(), raw)
	want(t, "its type, though it came as HTML", original.Header().Get("Content-Type"), "application/atom+xml; charset=utf-8")
	want(t, "asked again", r.get("/f/"+id+"/original", "If-None-Match", original.Header().Get("ETag")).Code, http.StatusNotModified)
}

func TestWhatIsInMemoryIsServedWhileTheStoreIsAway(t *testing.T) {
	r := newRig(t, Config{})
	_, secret, err := r.store.Accounts.CreateKey(t.Context(), "phone")
	r.must(err)
	r.enrol(feedAddress, atom(2, 1))
	target := "/k/" + secret + "/feed/" + feedAddress
	r.get(target, "Accept-Encoding", "gzip")

	r.must(r.store.Close())
	r.notice(db.Signal{Topic: db.TopicAll})
	want(t, "the body", r.get(target).Body.String(), atom(2, 1))
	want(t, "an unknown feed", r.get(target+"&more").Code, http.StatusInternalServerError)
}

func TestReadingIsCountedAndWakesAnIdleFeed(t *testing.T) {
	r := newRig(t, Config{IdleAfter: time.Hour})
	id := r.enrol(feedAddress, atom(2, 1))
	etag := r.get("/f/"+id, "User-Agent", "one").Header().Get("ETag")
	r.Flush(t.Context())
	r.change(id, func(feed *feeds.Feed) { feed.Poll.Idle = true })
	for _, agent := range []string{"one", "two", "two"} {
		r.get("/f/"+id, "User-Agent", agent, "If-None-Match", etag)
	}
	r.Flush(t.Context())

	feed, err := r.store.Feeds.Get(t.Context(), id)
	r.must(err)
	want(t, "idle", feed.Poll.Idle, false)
	want(t, "readers", feed.Audience.Count(), 2)
	want(t, "the tally", r.store.Tally.Totals(), tally.Tally{ReaderRequests: 4, ReaderNotModified: 3, ReaderBytes: int64(len(atom(2, 1)))})
}

func FuzzRequestHeaders(f *testing.F) {
	f.Add(`W/"abc.00000000-gzip", *`, "Sun, 06 Nov 1994 08:49:37 GMT; length=1", "gzip;q=0.5, *;q=NaN, br")
	h := &feedState{feed: &trackedFeed{id: "id"}, validators: newValidators("id", 1000), first: 500}
	f.Fuzz(func(t *testing.T, tags, date, accepted string) {
		if v := h.readerVersion(http.Header{"If-None-Match": {tags}}, time.Now); v != 0 && !strings.Contains(tags, "*") && !strings.Contains(tags, opaqueTag("id", v)) {
			t.Errorf("%q passed for version %d", tags, v)
		}
		if v := h.readerVersion(http.Header{"If-Modified-Since": {date}}, time.Now); v != 0 && v < h.first {
			t.Errorf("%q passed for version %d", date, v)
		}
		if c := negotiate([]string{accepted}); c > codingGzip && !strings.Contains(strings.ToUpper(accepted), strings.ToUpper(c.String())) {
			t.Errorf("%q got %v", accepted, c)
		}
	})
}
