package sidebyside

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/template"
	"time"

	"golang.org/x/text/encoding"
)

// A post's title and text each name the post and their own revision, so that
// whatever a reader stored can be traced back to what was published.
type post struct {
	mark               mark
	Title, Text        int // revisions
	Published, Updated time.Time
	Removed            bool

	created   time.Time
	listed    bool // the feed has listed it while it could be read
	retracted bool
}

// A mark tells a post from all others, on any site.
type mark struct{ site, post int }

func (m mark) String() string { return fmt.Sprintf("%d-%d", m.site, m.post) }

func (p *post) series() int { return 1 + p.mark.post%2 }

// age numbers a date by the post's minutes, from 1. It is 0 for one that the post never had.
func (p *post) age(date time.Time) int {
	if date.Before(p.created) || date.After(p.Updated) {
		return 0
	}
	return 1 + int(date.Sub(p.created)/time.Minute)
}

func (p *post) Headline() string {
	return fmt.Sprintf("Post %s, series %d, title %d", p.mark, p.series(), p.Title)
}
func (p *post) Words() string {
	return fmt.Sprintf("Text %d of post %s, naïve — 東京.", p.Text, p.mark)
}
func (p *post) Path() string { return fmt.Sprintf("/posts/%s/", p.mark) }

// A site is one publisher's posts, and the servers that it has had.
type site struct {
	publisher
	t *testing.T // outlives the story, as readers go on asking for its feed

	mu     sync.Mutex
	Number int
	Home   string  // the newest host's address
	Listed []*post // as the feed has them
	Fetch  int     // counts requests for the feed
	// software counts changes of blog software, each of which gives all posts new ids.
	software int
	window   int
	// Reworded says that the software spells the same posts in another way.
	Reworded bool

	posts    []*post // oldest first
	touched  []*post // since the hub last looked
	lastSeen []*post // what the feed listed when it could last be read
	clock    time.Time
	dice     *rand.Rand
	hosts    []*host
	hub      *hub
	outage   func(http.ResponseWriter, *site)
	cached   string // what is served in place of the feed, while that lags
}

type host struct {
	url      string
	farewell http.HandlerFunc // how it answers for the feed once the site has left
}

// backlog is how many posts a site begins with: enough to refill its feed after any story's removals.
const backlog = 30

func newSite(t *testing.T, p publisher, number int, seed [32]byte) *site {
	s := &site{publisher: p, t: t, Number: number, window: window, clock: time.Now().AddDate(0, -1, 0).Truncate(time.Hour).UTC(), dice: rand.New(rand.NewChaCha8(seed))}
	if p.push != "" {
		s.hub = newHub(t)
	}
	s.open()
	s.change(func(s *site) { s.publish(backlog); s.touched = nil })
	return s
}

func (s *site) open() {
	h := new(host)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case r.URL.Path != "/feeds/all.xml":
			http.NotFound(w, r)
		case h.farewell != nil:
			h.farewell(w, r)
		case s.outage != nil:
			s.outage(w, s)
		case s.cached != "":
			serveAs(w, r, s.contentType, s.cached)
		default:
			s.Fetch++
			serveAs(w, r, s.contentType, s.document())
		}
	}))
	s.t.Cleanup(server.Close)
	h.url = server.URL
	s.Home = server.URL
	s.hosts = append(s.hosts, h)
}

// serve sends a document with an honest ETag.
func serve(w http.ResponseWriter, r *http.Request, document string) { serveAs(w, r, "", document) }

func serveAs(w http.ResponseWriter, r *http.Request, contentType, document string) {
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256([]byte(document))))
	w.Header().Set("Content-Type", cmp.Or(contentType, "application/xml; charset=utf-8"))
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(document))
}

func (s *site) feedURL() string { return s.Home + "/feeds/all.xml" }
func (s *site) Hub() string     { return s.hub.url }

func (s *site) moveOn(farewell http.HandlerFunc) {
	s.hosts[len(s.hosts)-1].farewell = farewell
	s.open()
}

func (s *site) publish(posts int) {
	for range posts {
		p := s.touch(&post{mark: mark{s.Number, len(s.posts)}, Title: 1, Text: 1})
		p.created = p.Updated
		p.Published = p.Updated
		s.posts = append(s.posts, p)
	}
}

// touch notes that a post changes now, which is a minute after the last change.
func (s *site) touch(p *post) *post {
	s.clock = s.clock.Add(time.Minute)
	p.Updated = s.clock
	s.touched = append(s.touched, p)
	return p
}

// change takes a step, and lays the feed out anew.
func (s *site) change(step func(*site)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	step(s)
	live := slices.DeleteFunc(slices.Clone(s.posts), func(p *post) bool { return p.Removed })
	slices.Reverse(live)
	s.Listed = s.order(s, live)
	if s.outage != nil {
		return
	}
	if s.cached == "" {
		s.lastSeen = s.Listed
	}
	for _, p := range s.lastSeen {
		p.listed = true
	}
	for _, p := range s.touched {
		if s.hub != nil && (p.Removed || slices.Contains(s.Listed, p)) {
			s.hub.queue(p)
		}
	}
	s.touched = nil
}

// An item is what an item's template sees.
type item struct {
	*site
	*post
}

func (i item) Page() string { return i.Home + i.Path() }
func (i item) ID() string   { return fmt.Sprintf("urn:software%d:post:%s", i.software, i.mark) }

func (s *site) document() string { return s.write(s.item, s.Listed...) }

// write returns a document that has some posts, each by a template.
func (s *site) write(itemTemplate string, posts ...*post) string {
	parse := func(text string) *template.Template {
		return template.Must(template.New(s.name).Funcs(template.FuncMap{
			"now":     time.Now,
			"rfc822":  func(t time.Time) string { return t.Format(time.RFC1123Z) },
			"rfc3339": func(t time.Time) string { return t.Format(time.RFC3339) },
		}).Parse(text))
	}
	items := make([]item, len(posts))
	for i, p := range posts {
		items[i] = item{s, p}
	}
	var document strings.Builder
	if err := parse(s.head).Execute(&document, s); err != nil {
		s.t.Error(err)
	}
	if err := parse("{{range .}}"+itemTemplate+"{{end}}"+s.foot).Execute(&document, items); err != nil {
		s.t.Error(err)
	}
	if s.encoding == nil {
		return document.String()
	}
	encoded, err := encoding.HTMLEscapeUnsupported(s.encoding.NewEncoder()).String(document.String())
	if err != nil {
		s.t.Error(err)
	}
	return encoded
}
