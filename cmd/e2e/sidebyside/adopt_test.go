package sidebyside

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// adoptedItems are the kinds of feed that a reader is adopted with. A post's number follows each "#".
var adoptedItems = map[string]string{
	"plain":         `<guid isPermaLink="false">urn:plain:#</guid><link>HOME/plain/#</link>`,
	"relative-ids":  `<guid>t3_#</guid><link>HOME/relative/#</link>`,
	"rooted-ids":    `<guid>/rooted/#</guid><link>HOME/rooted/#</link>`,
	"no-guids":      `<link>HOME/no-guids/#</link>`,
	"login":         `<guid isPermaLink="false">urn:login:#</guid><link>HOME/login/#</link>`,
	"login-apart":   `<guid>apart_#</guid><link>HOME/apart/#</link>`,
	"relative-link": `<link>/relative-link/#</link>`,
	"relative-text": `<link>HOME/relative-text/#/</link><content:encoded>Post # &lt;img src="picture.png"&gt;</content:encoded>`,
}

// A press publishes one feed of each kind, which lists its last five posts.
type press struct {
	url    string
	posts  atomic.Int64
	direct atomic.Int64 // readers' own requests, for feeds that every reader can be adopted with
	hangs  atomic.Bool
}

func newPress(t *testing.T) *press {
	p := new(press)
	p.posts.Store(4)
	first := time.Now().AddDate(0, 0, -1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := strings.TrimPrefix(r.URL.Path, "/feeds/")
		item, known := adoptedItems[kind]
		if !known {
			http.NotFound(w, r)
			return
		}
		if name, password, _ := r.BasicAuth(); strings.HasPrefix(kind, "login") && name+":"+password != "ann:secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="press"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if !strings.Contains(r.UserAgent(), "feedweir") && kind != "relative-link" && kind != "relative-text" {
			p.direct.Add(1)
		}
		if p.hangs.Load() {
			<-r.Context().Done()
			return
		}
		document := `<?xml version="1.0" encoding="utf-8"?><rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel><title>` +
			kind + `</title><link>HOME/</link><description>Notes</description>`
		newest := p.posts.Load()
		for n := newest; n > max(0, newest-5); n-- {
			document += strings.ReplaceAll(`<item><title>`+kind+` #</title>`+item+`<description>`+kind+` #</description><pubDate>`+
				first.Add(time.Duration(n)*time.Minute).Format(time.RFC1123Z)+`</pubDate><enclosure url="HOME/`+kind+`/#.mp3" length="1" type="audio/mpeg"/></item>`, "#", fmt.Sprint(n))
		}
		serve(w, r, strings.ReplaceAll(document+"</channel></rss>", "HOME", "http://"+r.Host))
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *press) feedURLs() (urls []string) {
	for kind := range adoptedItems {
		url := p.url + "/feeds/" + kind + "?a=1"
		if strings.HasPrefix(kind, "login") {
			url = strings.Replace(url, "://", "://ann:secret@", 1)
		}
		urls = append(urls, url)
	}
	slices.Sort(urls)
	return urls
}

// pollAll has feedweir fetch every feed.
func (w feedweir) pollAll(t *testing.T) {
	for _, state := range decode[struct{ Feeds []feedState }](t, w.call(t, http.MethodGet, "/feeds", "")).Feeds {
		(&feed{feedweir: w, t: t, id: state.ID}).poll()
	}
}

// Each reader subscribes directly, marks its posts, is adopted, gets new posts, and is moved out.
func TestAdopt(t *testing.T) {
	program := binary(t)
	for _, r := range chosenReaders(t) {
		for name, flags := range map[string][]string{"local": nil, "with a key": {withWebSub}} {
			if adoptee, ok := adoptees[r.name]; ok {
				t.Run(r.name+"/"+name, func(t *testing.T) {
					t.Parallel()
					adoptAndUndo(t, program, startFeedweir(t, program, flags...), r, adoptee)
				})
			}
		}
	}
}

func adoptAndUndo(t *testing.T, program string, proxy feedweir, r reader, a adoptee) {
	site := newPress(t)
	h := newHome(t)
	h.env = append(h.env, "XDG_RUNTIME_DIR="+h.dir, "DATA_PATH="+h.dir)
	refresh := r.subscribe(t, h, site.feedURLs())
	refresh()
	if a.separateLogin != nil {
		a.separateLogin(t, h, site.url+"/feeds/login-apart?a=1")
	}
	refresh()
	a.mark(t, h)
	marked := a.marked(t, h)
	urls := a.urls(t, h)

	adopt := func(want string, args ...string) {
		t.Helper()
		said := string(h.run(t, program, slices.Concat([]string{"adopt", r.name, "--url", proxy.url}, a.flags(t, h), args)...))
		if !strings.HasSuffix(said, want+"\n") || strings.Contains(said, "secret") {
			t.Fatalf("adopt %s said:\n%swant %q, and no password", args[0], said, want)
		}
	}
	check := func(when string) {
		t.Helper()
		copies := map[string]int{}
		for _, post := range refresh() {
			copies[post.Title]++
		}
		stillMarked := a.marked(t, h)
		newest := site.posts.Load()
		for kind := range adoptedItems {
			for n := int64(1); n <= newest; n++ {
				title := fmt.Sprint(kind, " ", n)
				if r.dropsUnlisted && n <= newest-5 {
					continue
				}
				if copies[title] != 1 {
					t.Errorf("%s, it has %q %d times", when, title, copies[title])
				}
				if slices.Contains(stillMarked, title) != slices.Contains(marked, title) {
					t.Errorf("%s, the mark of %q has changed", when, title)
				}
			}
		}
	}

	password := "--admin-password=" + adminPassword
	moved := len(adoptedItems) - a.leaves
	adopt(fmt.Sprintf("%d to move, 0 already adopted, 0 left as they were", len(adoptedItems)), "--dry-run")
	if now := a.urls(t, h); now != urls {
		t.Fatalf("a dry run changed its URLs to:\n%s", now)
	}
	adopt(fmt.Sprintf("%d moved, 0 already adopted, %d left as they were", moved, a.leaves), password)
	adopt(fmt.Sprintf("0 moved, %d already adopted, %d left as they were", moved, a.leaves), password)
	if keys := decode[struct{ Keys []struct{} }](t, proxy.call(t, http.MethodGet, "/keys", "")).Keys; (len(keys) == 1) != proxy.webSub || len(keys) > 1 {
		t.Errorf("adopt made %d keys", len(keys))
	}
	site.direct.Store(0)
	check("once adopted")
	site.posts.Add(2)
	proxy.pollAll(t)
	check("after new posts")
	if n := site.direct.Load(); n > 0 {
		t.Errorf("it asked the publisher %d times while it was adopted", n)
	}

	// Nothing listens at this address, and there is no password.
	adopt(fmt.Sprintf("%d moved, %d already direct, 0 left as they were", moved, a.leaves), "--undo", "--url", "http://"+reservePort(t))
	if now := a.urls(t, h); now != urls {
		t.Errorf("moved out, its URLs are:\n%s\nand were:\n%s", now, urls)
	}
	check("once moved out")
	site.posts.Add(1)
	check("after a post that came directly")
}
