package proxy

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history"
)

const publicURL = "https://weir.example"

var canonical = regexp.MustCompile(`/f/(\w+)>; rel="canonical"`)

// newReader makes a key, has it read the feed, and returns its id, its way in by URL, and its address.
func (r *rig) newReader() (id, byURL, address string) {
	key, secret, err := r.store.Accounts.CreateKey(r.t.Context(), "reader")
	r.must(err)
	byURL = "/k/" + secret + "/feed/" + feedAddress
	match := canonical.FindStringSubmatch(r.get(byURL).Header().Get("Link"))
	if match == nil {
		r.failer.Fatalf("the key was told no address")
	}
	return key.ID, byURL, match[1]
}

func TestAKeyIsToldOnlyItsOwnAddressWhichEndsWithIt(t *testing.T) {
	for _, public := range []string{"", publicURL} {
		r := newRig(t, Config{Access: AccessKey, PublicURL: public})
		id := r.enrol(feedAddress, atom(2, 1))
		old := r.get("/f/" + id).Header().Get("Etag")
		for n := 4; n < 500; n += 120 {
			r.poll(id, atom(n+119, n))
		}
		r.poll(id, atom(601, 600))
		key, byURL, own := r.newReader()
		_, _, other := r.newReader()
		feed, err := r.store.Feeds.Get(t.Context(), id)
		r.must(err)
		current := r.get("/f/" + own).Header().Get("Etag")

		requests := [][]string{
			{""}, {"/original"}, {"?format=json"}, {"?q=601"}, {"?all"}, {fmt.Sprint("/archive/", feed.Edition.Archive.Last)},
			{"", "If-None-Match", old}, {"", "If-None-Match", old, "A-IM", "feed"}, {"", "If-None-Match", current},
		}
		for _, request := range requests {
			r.get("/f/"+id+request[0], request[1:]...) // which must not leave their bodies for the key
			r.get("/f/"+other+request[0], request[1:]...)
			reply := r.get("/f/"+own+request[0], request[1:]...)
			all := fmt.Sprint(reply.Header(), reply.Body)
			want(t, fmt.Sprint(request, " fails"), reply.Code >= 400, false)
			want(t, fmt.Sprint(request, " names another address"), strings.Contains(all, id) || strings.Contains(all, other), false)
			wantText(t, fmt.Sprint(request), all, own)
			wantText(t, "Cache-Control", reply.Header().Get("Cache-Control"), "private")
		}
		delivery, _, _, err := r.Render(t.Context(), own, feed.Edition.First)
		r.must(err)
		want(t, "a delivery names the operator's address", strings.Contains(string(delivery), id), false)
		want(t, "a delivery names the key's", strings.Contains(string(delivery), own), public != "")

		r.restart()
		want(t, "after a restart", r.get("/f/"+own).Code, http.StatusOK)
		r.Flush(t.Context())
		used, err := r.store.Accounts.Key(t.Context(), key)
		r.must(err)
		want(t, "last used", used.LastUsed, r.store.Now())

		r.must(r.store.Access.Revoke(t.Context(), key))
		for _, request := range requests {
			want(t, fmt.Sprint(request, " once revoked"), r.get("/f/"+own+request[0], request[1:]...).Code, http.StatusNotFound)
		}
		want(t, "by URL", r.get(byURL).Code, http.StatusUnauthorized)
		_, _, _, err = r.Render(t.Context(), own, 0)
		want(t, "a delivery", err, db.ErrNotFound)
		want(t, "the other key's", r.get("/f/"+other).Code, http.StatusOK)
	}
}

func TestKeysShareOneCompressedWindow(t *testing.T) {
	r := newRig(t, Config{Access: AccessKey})
	id := r.enrol(feedAddress, atom(50, 1))
	r.get("/f/"+id, "Accept-Encoding", "gzip")
	bodies := r.bodies.windows.EstimatedSize()
	for range 5 {
		_, _, address := r.newReader()
		want(t, "the coding", r.get("/f/"+address, "Accept-Encoding", "gzip").Header().Get("Content-Encoding"), "gzip")
	}
	want(t, "bodies", r.bodies.windows.EstimatedSize(), bodies)
}

func TestAKeysWindowIsPatchedFromOneTemplate(t *testing.T) {
	var items []item
	for n := 2000; n > 0; n-- {
		items = append(items, item{number: n})
	}
	json := write(document.JSON, true, items)
	lateSelf := strings.TrimSuffix(json, "}") + `, "feed_url": "https://example.com/"}`
	for _, raw := range []string{atom(1, 1), write(document.RSS, true, items), json, lateSelf} {
		r := newRig(t, Config{Access: AccessKey, PublicURL: publicURL})
		id := r.enrol(feedAddress, raw)
		operators := r.get("/f/" + id).Body.String()
		var tails [][]byte
		for range 2 {
			_, _, address := r.newReader()
			wanted := strings.ReplaceAll(operators, id, address)
			want(t, "the plain body is the operator's, at another address", r.get("/f/"+address).Body.String() == wanted, true)
			reply := r.get("/f/"+address, "Accept-Encoding", "gzip, br, zstd")
			packed := reply.Body.Bytes()
			unpacker, err := gzip.NewReader(bytes.NewReader(packed))
			r.must(err)
			unpacked, err := io.ReadAll(unpacker)
			r.must(err)
			want(t, "the gzip body is too", string(unpacked) == wanted, true)
			_, tail, _ := bytes.Cut(packed[:len(packed)-gzipTrailer], []byte(address))
			tails = append(tails, tail)
			want(t, "without gzip", r.get("/f/"+address, "Accept-Encoding", "br").Header().Get("Content-Encoding"), "br")
		}
		want(t, "the compressed rest is shared", len(tails[0]) > 0 && bytes.Equal(tails[0], tails[1]), raw != lateSelf)
	}
}

func TestAReplacedAddressEndsAtOnce(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen, PublicURL: publicURL})
	id := r.enrol(feedAddress, atom(1, 1))
	_, _, keys := r.newReader()
	old := id
	tag := r.get("/feed/" + feedAddress).Header().Get("Etag")
	for range 2 {
		feed, err := r.store.Feeds.ReplaceAddress(t.Context(), id)
		r.must(err)
		want(t, "the old address", r.get("/f/"+old, "If-None-Match", tag).Code, http.StatusNotFound)
		for _, target := range []string{"/f/" + feed.OperatorAddress(), "/feed/" + feedAddress} {
			reply := r.get(target)
			wantText(t, target, reply.Body.String(), feed.OperatorAddress())
			want(t, "the old address is named", strings.Contains(fmt.Sprint(reply.Header(), reply.Body), old), false)
			want(t, "the tag", reply.Header().Get("Etag"), tag)
		}
		old = feed.OperatorAddress()
	}
	want(t, "a key's", r.get("/f/"+keys).Code, http.StatusOK)
}

func TestAPrivateFeedIsTheOperatorsAlone(t *testing.T) {
	for access, bare := range map[Access]int{AccessKey: http.StatusUnauthorized, AccessOpen: http.StatusForbidden, AccessLocal: http.StatusOK} {
		r := newRig(t, Config{Access: access})
		id := r.enrol(feedAddress, atom(1, 1))
		_, byURL, address := r.newReader()
		r.get("/feed/" + feedAddress)
		r.get("/f/" + address)
		r.change(id, func(feed *feeds.Feed) { feed.Settings.Private = true })
		want(t, "the key's address", r.get("/f/"+address).Code, http.StatusNotFound)
		want(t, "the key by URL", r.get(byURL).Code, http.StatusForbidden)
		want(t, "the bare URL", r.get("/feed/"+feedAddress).Code, bare)
		wantText(t, "the operator's", r.get("/f/"+id).Header().Get("Cache-Control"), "private")
	}
}

func TestAKeyKeepsThePublicEntriesOfAFeedThatGainsCredentials(t *testing.T) {
	r := newRig(t, Config{Access: AccessKey})
	id := r.enrol(feedAddress, atom(1, 1))
	_, byURL, address := r.newReader()
	r.get("/f/" + address)
	r.change(id, func(feed *feeds.Feed) { feed.Settings.Request.Bearer = "members" })
	r.finish(&history.Arrival{Content: history.Bytes(atom(2, 1))}, nil)
	r.poll(id, atom(66, 66))
	for _, target := range []string{"/f/" + address, byURL} {
		reply := r.get(target)
		want(t, target, reply.Body.String(), atom(2, 1))
		wantText(t, "its Link", reply.Header().Get("Link"), address)
	}
}

func TestLimitsOnAKeyDoNotTellOfOtherKeysFeeds(t *testing.T) {
	r := newRig(t, Config{Access: AccessKey, EnrolLimit: 1})
	r.enrol(feedAddress, atom(1, 1))
	read := func(secret, url string) int {
		return r.firstFetch("/k/"+secret+"/feed/"+url, &history.Arrival{Content: history.Bytes(atom(1, 1))}, nil).Code
	}
	_, ann, err := r.store.Accounts.NewKey(t.Context(), accounts.KeySettings{MaxFeeds: 1})
	r.must(err)
	_, bob, err := r.store.Accounts.CreateKey(t.Context(), "bob")
	r.must(err)
	want(t, "ann's first", read(ann, "example.com/ann"), http.StatusOK)
	want(t, "past max_feeds", r.get("/k/"+ann+"/feed/"+feedAddress).Code, http.StatusForbidden)
	want(t, "bob's first", read(bob, "example.com/bob"), http.StatusOK)
	want(t, "ann's feed, past the limit", r.get("/k/"+bob+"/feed/example.com/ann").Code, http.StatusTooManyRequests)
	want(t, "the operator's feed", r.get("/k/"+bob+"/feed/"+feedAddress).Code, http.StatusOK)
}

func TestReadersAreRedirectedButAKeyOnlyToItsOwnURL(t *testing.T) {
	const elsewhere = "https://new.example/feed?auth=TOKEN"
	r := newRig(t, Config{Access: AccessOpen})
	id := r.enrol(feedAddress, atom(1, 1))
	_, byURL, address := r.newReader()
	redirect := func(id, to string, temporary bool) {
		r.change(id, func(feed *feeds.Feed) {
			feed.Settings.RedirectTo = to
			feed.Settings.RedirectTemporary = temporary
		})
	}
	answers := func(wanted string, targets ...string) {
		t.Helper()
		for _, target := range targets {
			reply := r.get(target)
			want(t, target, strings.TrimSpace(fmt.Sprint(reply.Code, " ", reply.Header().Get("Location"))), wanted)
		}
	}
	operators := []string{"/f/" + id, "/f/" + id + "?t=1", "/feed/" + feedAddress}
	keys := []string{"/f/" + address, byURL}
	redirect(id, elsewhere, false)
	answers("301 "+elsewhere, operators...)
	answers("200", append(keys, "/f/"+id+"?all", "/f/"+id+"/original")...)
	redirect(id, feedAddress, true)
	answers("307 "+feedAddress, append(operators, keys...)...)
	redirect(id, "", false)
	answers("200", append(operators, keys...)...)

	unfetched, _, err := r.store.Feeds.Enrol(t.Context(), catalog.Enrolment{Address: feeds.Address{URL: "https://dead.example/"}})
	r.must(err)
	redirect(unfetched.ID, elsewhere, false)
	answers("301 "+elsewhere, "/f/"+unfetched.ID)
}

func TestAReaderByURLIsToldThePublishersLocation(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	typed := strings.Replace(feedAddress, "//", "//ann:secret@", 1)
	id := r.enrol(typed, atom(1, 1))
	location := func(target string) string { return r.get(target).Header().Get("Content-Location") }
	want(t, "by URL", location("/feed/"+typed), feedAddress)
	want(t, "by address", location("/f/"+id), "")

	const moved = "https://example.com/moved"
	r.change(id, func(feed *feeds.Feed) { feed.Move(feeds.Address{URL: moved}) })
	r.poll(id, atom(2, 1))
	want(t, "after a redirect", location("/feed/"+typed), moved)
	_, err := r.store.Feeds.ChangeAddress(t.Context(), id, feeds.Address{URL: "https://example.com/?auth=TOKEN"}, nil)
	r.must(err)
	r.poll(id, atom(3, 1))
	want(t, "after the operator changed the address", location("/feed/"+typed), feedAddress)
}

func TestReadersAndReportedSubscribersAreCounted(t *testing.T) {
	r := newRig(t, Config{Access: AccessOpen})
	id := r.enrol(feedAddress, atom(1, 1))
	read := func(n int, agent string) {
		request := httptest.NewRequest(http.MethodGet, "/f/"+id, nil)
		request.RemoteAddr = fmt.Sprintf("192.0.%d.%d:1", n/256, n%256)
		request.Header.Set("User-Agent", agent)
		r.ServeHTTP(httptest.NewRecorder(), request)
	}
	count := func() int {
		r.Flush(t.Context())
		feed, err := r.store.Feeds.Get(t.Context(), id)
		r.must(err)
		return feed.Audience.Count()
	}
	for n := range 3 {
		read(n, fmt.Sprintf("Feedly/1.0 (+http://www.feedly.com/fetcher.html; %d subscribers; )", 4198+n))
	}
	read(0, "Feedbin feed-id:7 - 1 subscriber")
	read(0, "Other 99999999999999999999 subscribers")
	want(t, "aggregators", count(), 4202)

	r.clock.Add(int64(72 * time.Hour))
	for n := range 20_000 {
		read(n%10_000, "newsboat")
	}
	if got := count(); got < 9000 || got > 11_000 {
		t.Errorf("10,000 readers count as %d", got)
	}
}

func TestAPermitDoesNotKeepItsFeedsStateInMemory(t *testing.T) {
	r := newRig(t, Config{Access: AccessLocal})
	id := r.enrol(feedAddress, atom(2, 1))
	want(t, "the status", r.get("/feed/"+feedAddress).Code, http.StatusOK)
	tracked, _ := r.feeds.GetIfPresent(id)
	first := weak.Make(tracked.state.Load())

	r.poll(id, atom(3, 1))
	r.get("/f/" + id)
	runtime.GC()
	want(t, "the first state is in memory", first.Value() != nil, false)
}
