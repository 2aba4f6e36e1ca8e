package e2e

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
)

// startShared starts a daemon that needs keys, has a hub, and polls quickly.
func startShared(t *testing.T) (*node, *origin) {
	t.Parallel()
	slow(t)
	return startPublic(t, quickPolls("--access=key", "--admin-password="+adminPassword)...), newOrigin(t)
}

// addAndAwait returns a new feed's id and the path of its proxy address, once that is served.
func (n *node) addAndAwait(body string) (id, address string) {
	n.t.Helper()
	feed := decoded[addressed](n.t, n.operate(http.MethodPost, "/feeds", body).want(n.t, http.StatusCreated).body)
	address = strings.TrimPrefix(feed.ProxyURL, n.url)
	n.awaitText(address, "<entry>")
	return feed.ID, address
}

// readWithNewKey returns the path of a new key's address for a feed.
func (n *node) readWithNewKey(name, feedURL string) string {
	n.t.Helper()
	key := decoded[struct{ Key string }](n.t, n.operate(http.MethodPost, "/keys", `{"name": "`+name+`"}`).body).Key
	return n.get("/k/"+key+"/feed/"+feedURL).want(n.t, http.StatusOK).canonical()
}

// byLogin serves each user name its own entries, and a wrong password 401.
func byLogin(entries map[string][]int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, password, _ := r.BasicAuth()
		if _, known := entries[name]; !known || (name != "" && password != name+"-pw") {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		serveDocument(atomFeed("", entries[name]...))(w, r)
	}
}

func TestAKeyKeepsThePublicEntriesOfAFeedThatGainsCredentials(t *testing.T) {
	n, publisher := startShared(t)
	feedURL := publisher.handle("/feed", byLogin(map[string][]int{"": {1}, "ann": {9, 1}}))
	id, operators := n.addAndAwait(`{"url": "` + feedURL + `"}`)
	keys := n.readWithNewKey("phone", feedURL)

	n.operate(http.MethodPatch, "/feeds/"+id, `{"username": "ann", "password": "ann-pw"}`).want(t, http.StatusOK)
	n.awaitText(operators, entryID(9))
	publisher.handle("/feed", byLogin(map[string][]int{"": {2, 1}, "ann": {9, 2, 1}}))
	n.awaitText(keys, entryID(2))
	for _, part := range []string{"", "?all", "/original"} {
		if body := n.get(keys+part).want(t, http.StatusOK).body; strings.Contains(body, entryID(9)) {
			t.Errorf("the key's address%s has the members' entry", part)
		}
	}
}

func TestTwoAccountsFeedsAreNotMerged(t *testing.T) {
	n, publisher := startShared(t)
	feedURL := publisher.handle("/feed", byLogin(map[string][]int{"ann": {1}, "bob": {2}}))
	ann, anns := n.addAndAwait(`{"url": "` + feedURL + `", "username": "ann", "password": "ann-pw"}`)
	bob, _ := n.addAndAwait(`{"url": "` + feedURL + `", "username": "bob", "password": "bob-pw"}`)
	n.operate(http.MethodPost, "/feeds/"+ann+"/merge", `{"into": "`+bob+`"}`).want(t, http.StatusConflict)
	wantEntriesIn(t, n.get(anns).body, 1)
}

func TestATitleThatIsAURLReachesOthersAsItsHost(t *testing.T) {
	n, publisher := startShared(t)
	const token = "t0ken"
	feedURL := publisher.publish("/feed", atomFeed("", 1)) + "?auth=" + token
	id, _ := n.addAndAwait(fmt.Sprintf(`{"url": %[1]q, "title": %[1]q}`, feedURL))
	other, _ := n.addAndAwait(`{"url": "` + publisher.publish("/other", atomFeed("", 5)) + `"}`)
	view := decoded[addressed](t, n.operate(http.MethodPost, "/views", `{"name": "Both", "feeds": ["`+id+`", "`+other+`"]}`).body)
	merged := n.awaitText("/f/"+path.Base(view.ProxyURL), entryID(1)).body
	key := decoded[addressed](t, n.operate(http.MethodPost, "/keys", eventsKey).body)

	publisher.handle("/feed", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
	statusURL := decoded[struct {
		URL string `json:"status_feed"`
	}](t, n.operate(http.MethodGet, "/overview", "").body).URL
	for where, text := range map[string]string{
		"the view":        merged,
		"the status feed": n.awaitText(strings.TrimPrefix(statusURL, n.url), "feed.gone").body,
		"a key's OPML":    n.operate(http.MethodGet, "/opml?key="+key.ID, "").body,
		"the log":         n.log.String(),
	} {
		if strings.Contains(text, token) || !strings.Contains(text, strings.TrimPrefix(publisher.url, "http://")) {
			t.Errorf("%s should have the host and not the token: %s", where, text)
		}
	}
}

func TestAWebhookTakesAnAddressThatEndsInASlash(t *testing.T) {
	n, publisher := startShared(t)
	_, wanted := n.addAndAwait(`{"url": "` + publisher.publish("/wanted", atomFeed("", 1)) + `"}`)
	_, unwanted := n.addAndAwait(`{"url": "` + publisher.publish("/unwanted", atomFeed("", 5)) + `"}`)
	receiver := newReader(publisher, "/receiver")
	for _, named := range []string{"", "/", n.url + "/f/", publisher.url + "/"} {
		n.operate(http.MethodPost, "/webhooks", `{"url": "`+receiver.callback+`", "feeds": ["`+named+`"]}`).want(t, http.StatusBadRequest)
	}
	n.operate(http.MethodPost, "/webhooks", `{"url": "`+receiver.callback+`", "feeds": ["`+n.url+wanted+`/"]}`).want(t, http.StatusCreated)
	publisher.publish("/unwanted", atomFeed("", 6, 5))
	n.awaitText(unwanted, entryID(6))
	publisher.publish("/wanted", atomFeed("", 2, 1))
	receiver.awaitEntry(2)
	receiver.posts.wantCount(1)
}

func TestAnAddressFromTheAPIFindsItsFeedAgain(t *testing.T) {
	n, publisher := startShared(t)
	for _, rest := range []string{"/feeds/3035677344196466724/posts/default", "/shows/0b5e2f0c-5c1a-4f7e-9d58-6f1f6a1c2e11", "/rss?id=12&auth=abc%2Fdef"} {
		added := n.operate(http.MethodPost, "/feeds", `{"url": "`+publisher.url+rest+`"}`).want(t, http.StatusCreated)
		if shown := decoded[struct{ URL string }](t, added.body).URL; shown != publisher.url+rest {
			t.Errorf("%s is shown as %s", rest, shown)
		}
		n.operate(http.MethodPost, "/feeds", `{"url": "`+publisher.url+rest+`"}`).want(t, http.StatusOK)
	}
}

func TestSubscribersThatAnAggregatorReportsAreCounted(t *testing.T) {
	n, publisher := startShared(t)
	id, address := n.addAndAwait(`{"url": "` + publisher.publish("/feed", atomFeed("", 1)) + `"}`)
	n.get(address, "User-Agent", "Aggregator/1.0 (4200 subscribers)").want(t, http.StatusOK)
	n.stop() // which stores the visits
	n.start()
	if readers := decoded[struct{ Readers int }](t, n.operate(http.MethodGet, "/feeds/"+id, "").body).Readers; readers < 3780 || readers > 4620 {
		t.Errorf("it has %d readers, want about 4,200", readers)
	}
}

func TestReadersAreSentBackByA307UntilThatIsConfirmed(t *testing.T) {
	n, publisher := startShared(t)
	feedURL := publisher.publish("/feed", atomFeed("", 1))
	id, public := n.addAndAwait(`{"url": "` + feedURL + `"}`)
	_, private := n.addAndAwait(`{"url": "` + publisher.publish("/paid", atomFeed("", 2)) + `", "private": true, "title": "Paid"}`)
	view := decoded[addressed](t, n.operate(http.MethodPost, "/views", `{"name": "Mine", "feeds": ["`+id+`"]}`).body)
	keys := n.readWithNewKey("phone", feedURL)

	for _, step := range []struct {
		method, path string
		status       int
	}{
		{http.MethodPost, "/send-back", http.StatusTemporaryRedirect},
		{http.MethodDelete, "/send-back", http.StatusOK},
		{http.MethodPost, "/send-back/confirm", http.StatusOK}, // there is nothing to confirm
		{http.MethodPost, "/send-back", http.StatusTemporaryRedirect},
		{http.MethodPost, "/send-back/confirm", http.StatusMovedPermanently},
		{http.MethodPost, "/send-back", http.StatusMovedPermanently},
		{http.MethodDelete, "/send-back", http.StatusMovedPermanently},
	} {
		done := n.operate(step.method, step.path, "").want(t, http.StatusOK)
		if skipped := decoded[struct{ Skipped []struct{ Title string } }](t, done.body).Skipped; fmt.Sprint(skipped) != "[{Paid} {Mine}]" {
			t.Errorf("%+v skipped %v", step, skipped)
		}
		for _, address := range []string{public, keys} {
			if got := n.get(address).want(t, step.status); got.status != http.StatusOK && got.header.Get("Location") != feedURL {
				t.Errorf("after %+v readers are sent to %q", step, got.header.Get("Location"))
			}
		}
		n.get(private).want(t, http.StatusOK)
		n.get("/f/"+path.Base(view.ProxyURL)).want(t, http.StatusOK)
	}
}

func TestAFeedIsFoundByItsLinkHeaderAndTellsOfAnErrorStatus(t *testing.T) {
	n, publisher := startShared(t)
	feedURL := publisher.handle("/feed", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		fmt.Fprint(w, atomFeed("", 1))
	})
	site := publisher.handle("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", `</feed>; rel="alternate"; type="application/atom+xml"`)
		fmt.Fprint(w, "<html><body>Hello</body></html>")
	})
	if found := n.operate(http.MethodPost, "/discover", `{"url": "`+site+`"}`).body; !strings.Contains(found, feedURL) {
		t.Errorf("it found %s", found)
	}
	id, _ := n.addAndAwait(`{"url": "` + feedURL + `"}`)
	if shown := n.operate(http.MethodGet, "/feeds/"+id, "").body; !strings.Contains(shown, `"error_status":404`) {
		t.Errorf("the feed is %s", shown)
	}
}
