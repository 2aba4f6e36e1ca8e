package web

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store/duration"

	"golang.org/x/net/html"

	"feedweir/poller"
	"feedweir/poller/schedule"
	"feedweir/poller/upstream"
	"feedweir/proxy"
	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/feeds"
	"feedweir/web/service"
)

const (
	password    = "open sesame, twice"
	loginCookie = "feedweir_login"
	here        = "http://weir.test"
)

// A rig is the server with the real store, poller and proxy. Nothing is fetched until it polls.
type rig struct {
	parts  Parts
	config Config
	*Server
	store       *store.Store
	t           testing.TB
	poller      *poller.Poller
	maintenance idleMaintenance
	ahead       atomic.Int64 // of the system's clock
	logged      lockedBuffer
	login       string
	stopImports func()
}

type plainFront struct{}

func (plainFront) Client(r *http.Request) netip.Addr {
	return netip.MustParseAddrPort(r.RemoteAddr).Addr()
}

func (plainFront) Origin(r *http.Request) string { return r.URL.Scheme + "://" + r.Host }

type idleMaintenance struct{ started atomic.Bool }

func (m *idleMaintenance) Start() bool { return m.started.CompareAndSwap(false, true) }

func (m *idleMaintenance) Running() bool { return m.started.Load() }

func (m *idleMaintenance) Last() (time.Time, store.Sweep, error) {
	return time.Now(), store.Sweep{Entries: 41}, nil
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

type rigOptions struct {
	publicURL string
	maxFeeds  int
}

func newRig(t testing.TB, options rigOptions) *rig {
	t.Helper()
	r := &rig{t: t}
	log := slog.New(slog.NewTextHandler(&r.logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	now := func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	s, err := badgerdb.Open(t.TempDir(), store.Options{MaxFeeds: options.maxFeeds, Now: now})
	r.must(err)
	t.Cleanup(func() { s.Close() })
	r.must(s.Migrate(t.Context()))
	client, err := upstream.New(upstream.Config{AllowNets: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	r.must(err)
	t.Cleanup(client.Close)
	r.poller = poller.New(s, client, poller.Config{Policy: schedule.Policy{Strategy: schedule.Auto, Min: time.Hour, Max: duration.Day}}, log)
	readers := proxy.New(s, proxy.Config{CacheSize: 1 << 20}, log)
	t.Cleanup(readers.Close)
	r.store = s
	r.parts = Parts{Store: s, Poller: r.poller, Proxy: readers, Front: plainFront{}, Maintenance: &r.maintenance}
	r.config = Config{PublicURL: options.publicURL, Version: "test", HostGap: time.Second, MinInterval: time.Hour, MaxInterval: duration.Day, Log: log}
	r.restart()
	_, err = r.SetPassword(t.Context(), password)
	r.must(err)
	r.login, _, _ = strings.Cut(r.submit("/admin/login", "password", password).want(http.StatusSeeOther).Header().Get("Set-Cookie"), ";")
	r.stopImports = r.inBackground(r.Run)
	return r
}

// restart puts a new server on the same store, as another node or process would be.
func (r *rig) restart() {
	var err error
	r.Server, err = New(r.parts, r.config)
	r.must(err)
}

// polling starts the poller. Only tests whose feeds are all on loopback may call it.
func (r *rig) polling() *rig {
	r.inBackground(r.poller.Run)
	return r
}

func (r *rig) inBackground(loop func(context.Context)) (stop func()) {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(r.t.Context())
	running.Go(func() { loop(ctx) })
	r.t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

type reply struct {
	*httptest.ResponseRecorder
	t testing.TB
}

// send takes a path or a whole URL, and the header's names and values in turn.
func (r *rig) send(method, target, body string, header ...string) reply {
	if strings.HasPrefix(target, "/") {
		target = here + target
	}
	request, recorder := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	r.ServeHTTP(recorder, request)
	return reply{recorder, r.t}
}

func (r *rig) api(method, path, body string) reply {
	return r.send(method, "/api/v1"+path, body, "Authorization", "Bearer "+password)
}

func (r *rig) page(path string) reply {
	r.t.Helper()
	return r.send(http.MethodGet, path, "", "Cookie", r.login).want(http.StatusOK)
}

// submit posts a form, given as names and values in turn.
func (r *rig) submit(path string, fields ...string) reply {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return r.send(http.MethodPost, path, form.Encode(), "Cookie", r.login, "Content-Type", "application/x-www-form-urlencoded")
}

func (r reply) want(status int) reply {
	r.t.Helper()
	if r.Code != status {
		r.t.Fatalf("got status %d, want %d: %.600s", r.Code, status, r.text())
	}
	return r
}

// text returns the body, or of a page the words that a person sees.
func (r reply) text() string {
	if !strings.HasPrefix(r.Header().Get("Content-Type"), "text/html") {
		return r.Body.String()
	}
	var text strings.Builder
	for node := range r.dom().Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func (r reply) dom() *html.Node {
	root, err := html.ParseWithOptions(bytes.NewReader(r.Body.Bytes()), html.ParseOptionEnableScripting(false))
	if err != nil {
		r.t.Fatal(err)
	}
	return root
}

func (r reply) says(texts ...string) reply {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.text(), text) {
			r.t.Errorf("%q is missing from: %.1500s", text, r.text())
		}
	}
	return r
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	if err := json.Unmarshal(r.Body.Bytes(), &value); err != nil || r.Code >= 300 {
		r.t.Fatalf("status %d, error %v: %.300s", r.Code, err, r.Body)
	}
	return value
}

// add enrols a feed. Settings are JSON members.
func (r *rig) add(address string, settings ...string) (id string) {
	r.t.Helper()
	body := "{" + strings.Join(append(settings, fmt.Sprintf(`"url":%q`, address)), ",") + "}"
	return decode[service.Feed](r.api(http.MethodPost, "/feeds", body).want(http.StatusCreated)).ID
}

func (r *rig) feed(id string) *feeds.Feed {
	r.t.Helper()
	feed, err := r.store.Feeds.Get(r.t.Context(), id)
	r.must(err)
	return &feed
}

func (r *rig) change(id string, change func(*feeds.Feed)) {
	r.t.Helper()
	_, err := r.store.Feeds.Update(r.t.Context(), id, func(feed *feeds.Feed, _ *feeds.Journal) error {
		change(feed)
		return nil
	})
	r.must(err)
}

func (r *rig) awaitPoll(id string) {
	r.t.Helper()
	r.eventually("the feed is polled", func() bool {
		ended, err := r.service.Feeds.FetchEnded(r.t.Context(), id)
		r.must(err)
		return ended
	})
}

func (r *rig) importList(list string) service.ImportDetail {
	r.t.Helper()
	job := decode[service.ImportDetail](r.api(http.MethodPost, "/opml", list).want(http.StatusAccepted))
	r.eventually("the import ends", func() bool {
		job = decode[service.ImportDetail](r.api(http.MethodGet, "/imports/"+job.ID, ""))
		return !job.Finished.IsZero()
	})
	return job
}

// A site is a publisher on loopback that remembers the headers of its requests.
type site struct {
	url string

	mu    sync.Mutex
	pages map[string]string
	asked map[string][]http.Header
}

func newSite(t *testing.T, pages map[string]string) *site {
	s := &site{pages: maps.Clone(pages), asked: map[string][]http.Header{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked[r.URL.Path] = append(s.asked[r.URL.Path], r.Header)
		if page, ok := s.pages[r.URL.Path]; ok {
			fmt.Fprint(w, page)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *site) publish(path, page string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = page
}

func (s *site) requests(path string) []http.Header {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[path]
}

func rss(title string, items ...string) string {
	feed := []byte("<rss><channel><title>" + html.EscapeString(title) + "</title>")
	for _, item := range items {
		feed = fmt.Appendf(feed, "<item><guid>%s</guid><title>%[1]s</title></item>", item)
	}
	return string(feed) + "</channel></rss>"
}
