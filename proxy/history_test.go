package proxy

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mmcdole/gofeed"
	"pgregory.net/rapid"

	"feedweir/store/document"
	"feedweir/store/history"
)

// itemsIn reads a reply with a parser that is not ours.
func (r *rig) itemsIn(reply *httptest.ResponseRecorder) (items []item) {
	r.failer.Helper()
	feed, err := gofeed.NewParser().ParseString(reply.Body.String())
	if err != nil {
		r.failer.Fatalf("a reply with status %d does not parse: %v\n%s", reply.Code, err, reply.Body)
	}
	for _, entry := range feed.Items {
		var i item
		_, err := fmt.Sscanf(entry.Title, "%d.%d", &i.number, &i.edits)
		r.must(err)
		items = append(items, i)
	}
	return items
}

func TestCatchUpAndDeltaNeedOnlyTheReadersValidator(t *testing.T) {
	r := newRig(t, Config{})
	path := "/f/" + r.enrol(feedAddress, atom(3, 1))
	first := r.get(path).Header()
	for n := 5; n <= 9; n += 2 {
		r.poll(path[3:], atom(n, n-2))
	}
	for _, c := range []struct {
		name            string
		header          []string
		status, entries int
		private         bool
	}{
		{"no validator", nil, 200, 3, false},
		{"an old ETag", []string{"If-None-Match", first.Get("ETag")}, 200, 6, true},
		{"an old date", []string{"If-Modified-Since", first.Get("Last-Modified")}, 200, 6, true},
		{"a publisher's ETag", []string{"If-None-Match", `"5f3c.11"`}, 200, 3, false},
		{"a date before our first", []string{"If-Modified-Since", "Sun, 06 Nov 1994 08:49:37 GMT"}, 200, 3, false},
		{"A-IM", []string{"If-None-Match", first.Get("ETag"), "A-IM", "gzip, feed"}, 226, 6, true},
		{"A-IM with no validator", []string{"A-IM", "feed"}, 200, 3, false},
	} {
		reply := r.get(path, c.header...)
		want(t, c.name+": status", reply.Code, c.status)
		want(t, c.name+": entries", len(r.itemsIn(reply)), c.entries)
		want(t, c.name+": private", strings.Contains(reply.Header().Get("Cache-Control"), "private"), c.private)
	}

	etag := r.get(path).Header().Get("ETag")
	r.poll(path[3:], atom(10, 8))
	delta := r.get(path, "If-None-Match", etag, "A-IM", "feed")
	want(t, "the delta", fmt.Sprint(r.itemsIn(delta)), "[{10 0}]")
	want(t, "IM", delta.Header().Get("IM"), "feed")
	want(t, "a reader that missed nothing", r.get(path, "If-None-Match", etag).Body.String(), atom(10, 8))
}

func TestArchivePagesReachEverythingThatIsKept(t *testing.T) {
	previous := regexp.MustCompile(`<link[^>]*?prev-archive[^>]*>`)
	address := regexp.MustCompile(`/f/\w+/archive/\d+`)
	for _, public := range []string{"", "https://feeds.example"} {
		r := newRig(t, Config{PublicURL: public})
		id := r.enrol(feedAddress, atom(60, 1))
		for n := 110; n <= 410; n += 50 {
			r.poll(id, atom(n, n-59))
		}
		reply := r.get("/f/" + id)
		want(t, "the body links to the archive", previous.MatchString(reply.Body.String()), public != "")
		entries := len(r.itemsIn(reply))
		for page := address.FindString(reply.Header().Get("Link")); page != ""; page = address.FindString(previous.FindString(reply.Body.String())) {
			reply = r.get(page)
			wantText(t, "a page", reply.Body.String(), "http://purl.org/syndication/history/1.0")
			entries += len(r.itemsIn(reply))
		}
		want(t, "entries", entries, 410)
		want(t, "an unknown page", r.get("/f/"+id+"/archive/17").Code, http.StatusNotFound)
	}
}

func TestATombstoneReachesCachedHistory(t *testing.T) {
	r := newRig(t, Config{})
	path := "/f/" + r.enrol(feedAddress, atom(1, 1))
	etag := r.get(path).Header().Get("ETag")
	r.poll(path[3:], atom(3, 2))
	r.poll(path[3:], atom(4, 3))
	want(t, "entries", len(r.itemsIn(r.get(path, "If-None-Match", etag))), 3)
	tombstone := `<deleted-entry xmlns="http://purl.org/atompub/tombstones/1.0" ref="urn:2" when="2026-01-01T00:00:00Z"/></feed>`
	r.poll(path[3:], strings.Replace(atom(4, 3), "</feed>", tombstone, 1))
	want(t, "entries after the tombstone", len(r.itemsIn(r.get(path, "If-None-Match", etag))), 2)
}

func TestWithNoRoomForACatchUpTheReaderKeepsItsPlace(t *testing.T) {
	r := newRig(t, Config{})
	large := func(from, to int) string {
		return strings.Replace(atom(from, to), "</title>", "</title><subtitle>"+strings.Repeat("x", writePiece)+"</subtitle>", 1)
	}
	path := "/f/" + r.enrol(feedAddress, large(1, 1))
	etag := r.get(path).Header().Get("ETag")
	r.poll(path[3:], large(3, 2))
	r.poll(path[3:], large(4, 3))

	memory := &r.bodies.outgoing.memory
	disk := &r.bodies.outgoing.disk
	memory.used = memory.limit
	disk.used = disk.limit
	crowded := r.get(path, "If-None-Match", etag)
	want(t, "entries", len(r.itemsIn(crowded)), 2)
	want(t, "the ETag", crowded.Header().Get("ETag"), etag)
	want(t, "the original", r.get(path+"/original").Code, http.StatusGatewayTimeout)
	disk.used = 0
	want(t, "entries once there is room", len(r.itemsIn(r.get(path, "If-None-Match", etag))), 3)
}

func TestAChangeInTheMiddleOfAReadCostsTheReaderNothing(t *testing.T) {
	r := newRig(t, Config{})
	id := r.enrol(feedAddress, atom(2, 1))
	first, err := r.state(t.Context(), id)
	r.must(err)
	r.poll(id, atom(3, 2))
	h, err := r.state(t.Context(), id)
	r.must(err)

	// The read finds nothing to catch up on. Before it loads the window, entry 3 leaves that.
	check := h.plain()
	check.kind = kindCatchUp
	check.since = first.version
	_, err = r.body(t.Context(), h, check)
	r.must(err)
	r.poll(id, atom(5, 4))
	b, _, err := r.bodySince(t.Context(), h, h.plain(), first.version, func() variant { return check })
	r.must(err)

	want(t, "the next read", fmt.Sprint(r.itemsIn(r.get("/f/"+id, "If-None-Match", b.etag[0]))), "[{5 0} {4 0} {3 0}]")
}

// A world is one publisher, the proxy and some readers.
type world struct {
	*rig
	id     string
	format document.Format
	dated  bool
	width  int
	posts  []item // all that the publisher has not retracted, newest first
	count  int
	// seen holds the last edit of each entry that reached the proxy.
	seen    map[int]int
	readers []*sleeper
}

// A sleeper is a reader that sends one kind of validator.
type sleeper struct {
	conditional, validator, value, delta string
	has                                  map[int]int
}

func (w *world) window() []item { return w.posts[:min(len(w.posts), w.width)] }

func (w *world) publish(n int) {
	for range n {
		w.count++
		w.posts = slices.Insert(w.posts, 0, item{number: w.count})
	}
}

func (w *world) saw(items []item) {
	for _, i := range items {
		w.seen[i.number] = i.edits
	}
}

func (w *world) read(s *sleeper) {
	reply := w.get("/f/"+w.id, s.conditional, s.value, "A-IM", s.delta)
	if reply.Code == http.StatusNotModified {
		return
	}
	s.value = reply.Header().Get(s.validator)
	for _, i := range w.itemsIn(reply) {
		s.has[i.number] = i.edits
	}
}

func (w *world) pollWindow() {
	if !w.poll(w.id, write(w.format, w.dated, w.window())).Doubted {
		w.saw(w.window())
	}
}

// readOvertaken is a read by ETag that a change overtakes, after it got as far as loading some bodies.
func (w *world) readOvertaken(t *rapid.T, s *sleeper) {
	h, err := w.state(t.Context(), w.id)
	w.must(err)
	since := h.readerVersion(http.Header{"If-None-Match": {s.value}}, w.store.Now)
	catchUp := h.plain()
	catchUp.kind = kindCatchUp
	catchUp.since = since
	for _, v := range []variant{h.plain(), catchUp} {
		if rapid.Bool().Draw(t, "loaded") {
			_, err := w.body(t.Context(), h, v)
			w.must(err)
		}
	}
	w.publish(rapid.IntRange(1, 6).Draw(t, "posts"))
	w.pollWindow()
	b, _, err := w.bodySince(t.Context(), h, h.plain(), since, func() variant { return h.plain().as(kindCatchUp, since, "") })
	w.must(err)
	s.value = b.etag[0]
	for _, i := range w.itemsIn(&httptest.ResponseRecorder{Body: bytes.NewBuffer(b.bytes)}) {
		s.has[i.number] = i.edits
	}
}

func TestAReaderThatSendsItsValidatorsMissesNothing(t *testing.T) {
	r := newRig(t, Config{})
	feeds := 0
	rapid.Check(t, func(t *rapid.T) {
		r.failer = t
		w := &world{
			rig: r, seen: map[int]int{}, width: rapid.IntRange(1, 6).Draw(t, "width"), dated: rapid.Bool().Draw(t, "dated"),
			format: rapid.SampledFrom([]document.Format{document.RSS, document.RDF, document.Atom, document.JSON}).Draw(t, "format"),
			readers: []*sleeper{
				{conditional: "If-None-Match", validator: "ETag", has: map[int]int{}},
				{conditional: "If-Modified-Since", validator: "Last-Modified", has: map[int]int{}},
				{conditional: "If-None-Match", validator: "ETag", delta: "feed", has: map[int]int{}},
			},
		}
		w.publish(rapid.IntRange(0, 4).Draw(t, "at first"))
		feeds++
		w.id = r.enrol(fmt.Sprint("https://example.com/", feeds), write(w.format, w.dated, w.window()))
		defer func() { r.must(r.store.Remove(t.Context(), w.id)) }()
		w.saw(w.window())
		for _, s := range w.readers {
			w.read(s)
		}
		inWindow := func(t *rapid.T) int {
			if len(w.posts) == 0 {
				t.Skip("there is no post")
			}
			return rapid.IntRange(0, len(w.window())-1).Draw(t, "which")
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": func(t *rapid.T) { w.publish(rapid.IntRange(1, 4).Draw(t, "posts")) },
			"edit":    func(t *rapid.T) { w.posts[inWindow(t)].edits++ },
			"retract": func(t *rapid.T) {
				at := inWindow(t)
				w.posts = slices.Delete(w.posts, at, at+1)
			},
			"poll":           func(*rapid.T) { w.pollWindow() },
			"overtaken read": func(t *rapid.T) { w.readOvertaken(t, w.readers[0]) },
			"push": func(t *rapid.T) {
				at := inWindow(t)
				pushed := w.posts[at : at+1]
				change, err := r.store.AcceptPush(t.Context(), w.id, history.Arrival{Content: history.Bytes(write(w.format, w.dated, pushed))}, time.Minute)
				r.must(err)
				if !change.NeedsFetch {
					w.saw(pushed)
				}
			},
			"read": func(t *rapid.T) { w.read(rapid.SampledFrom(w.readers).Draw(t, "reader")) },
			"wait": func(t *rapid.T) {
				r.clock.Add(int64(rapid.SampledFrom([]time.Duration{time.Second, time.Hour, 30 * time.Hour}).Draw(t, "time")))
				if rapid.IntRange(0, 15).Draw(t, "restart") == 7 {
					r.restart()
				}
			},
		})
		for _, s := range w.readers {
			w.read(s)
			for _, post := range w.posts {
				edits, seen := w.seen[post.number]
				if has, ok := s.has[post.number]; seen && (!ok || has < edits) {
					t.Fatalf("the reader that sends %s %s lacks entry %d.%d; it has %v", s.conditional, s.delta, post.number, edits, s.has)
				}
			}
		}
	})
}
