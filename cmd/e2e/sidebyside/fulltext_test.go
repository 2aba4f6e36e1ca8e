package sidebyside

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A teaserSite is a podcast whose feed has only a line of each post, and whose pages have all of it.
type teaserSite struct {
	url   string
	posts atomic.Int32
	pages atomic.Int32 // requests for them
}

func (s *teaserSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, isPage := strings.CutPrefix(r.URL.Path, "/post/")
	switch {
	case isPage:
		s.pages.Add(1)
		paragraph := "<p>The whole story of post " + name + " goes on for a while, with commas, and with more to say than its teaser.</p>"
		serveAs(w, r, "text/html", `<html><body><nav><a href="/">Home</a></nav><article>`+strings.Repeat(paragraph, 8)+
			`<figure><img src="data:," data-src="../pictures/`+name+`.jpg"><figcaption>A picture.</figcaption></figure>`+paragraph+"</article></body></html>")
	case r.URL.Path == "/with-ids" || r.URL.Path == "/without-ids":
		var items strings.Builder
		for n := s.posts.Load(); n > 0; n-- {
			name := fmt.Sprint(r.URL.Path[1:], "-", n)
			guid := map[string]string{"/with-ids": `<guid isPermaLink="false">urn:` + name + "</guid>"}[r.URL.Path]
			date := time.Now().Truncate(24*time.Hour).AddDate(0, 0, int(n)-5).UTC().Format(time.RFC1123Z)
			fmt.Fprintf(&items, `<item>%s<title>%s</title><link>%s/post/%[2]s</link><description>A teaser of %[2]s.</description><pubDate>%[4]s</pubDate>`+
				`<enclosure url="%[3]s/%[2]s.mp3" type="audio/mpeg" length="1"/></item>`, guid, name, s.url, date)
		}
		serve(w, r, `<rss version="2.0"><channel><title>`+r.URL.Path+"</title><link>"+s.url+"</link>"+items.String()+"</channel></rss>")
	default:
		http.NotFound(w, r)
	}
}

func TestReadersStoreEachArticleOnceWithItsPictures(t *testing.T) {
	w, site := startFeedweir(t, binary(t)), new(teaserSite)
	server := httptest.NewServer(site)
	defer server.Close()
	site.url = server.URL
	site.posts.Store(1)
	var feeds []*feed
	var addresses []string
	for _, path := range []string{"/with-ids", "/without-ids"} {
		added := decode[feedState](t, w.call(t, http.MethodPost, "/feeds", fmt.Sprintf(`{"url": %q}`, site.url+path)))
		feeds = append(feeds, &feed{w, t, added.ID, w.url + "/feed/" + site.url + path})
		addresses = append(addresses, w.url+"/feed/"+site.url+path)
	}
	chosen := chosenReaders(t)
	var refreshes []refresh
	for _, r := range chosen {
		refreshes = append(refreshes, r.subscribe(t, newHome(t), addresses))
	}
	// change waits until the feeds have some articles between them, and has all readers refresh.
	change := func(setting string, articles int) (shelves [][]stored) {
		for _, f := range feeds {
			w.call(t, http.MethodPatch, "/feeds/"+f.id, setting)
			f.poll()
		}
		await(t, "the articles are served", func() bool {
			first, err1 := send(http.MethodGet, addresses[0], "")
			second, err2 := send(http.MethodGet, addresses[1], "")
			must(t, errors.Join(err1, err2))
			return strings.Count(string(first)+string(second), "/pictures/") == articles
		})
		for _, refresh := range refreshes {
			shelves = append(shelves, refresh())
		}
		return shelves
	}
	change(`{"full_text": false}`, 0)
	change(`{"full_text": true}`, 1)
	site.posts.Store(3)
	withText := change(`{"full_text": true}`, 5)
	afterwards := change(`{"full_text": false}`, 2)

	for i, r := range chosen {
		for _, s := range withText[i] {
			isNew := !strings.HasSuffix(s.Title, "-1")
			name := s.Title[max(0, strings.Index(s.Title, "with")):]
			if isNew && (!strings.Contains(s.HTML, "whole story") || !strings.Contains(s.HTML, site.url+"/pictures/"+name+".jpg")) {
				t.Errorf("%s has %s without its text or its picture: %s", r.name, s.Title, s.HTML)
			}
		}
		if len(withText[i]) != 6 || len(afterwards[i]) != 6 {
			t.Errorf("%s has %d entries, and %d once full text is off; want 6", r.name, len(withText[i]), len(afterwards[i]))
		}
	}
	if got := site.pages.Load(); got != 5 {
		t.Errorf("the site had %d requests for pages, want 5", got)
	}
}
