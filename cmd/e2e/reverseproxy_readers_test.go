package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"feedweir/store/postgres/postgrestest"
)

// A miniflux is the real feed reader, driven by its API.
type miniflux struct {
	t   *testing.T
	url string
}

func startMiniflux(t *testing.T, env ...string) miniflux {
	t.Helper()
	command, address := exec.Command(needProgram(t, "miniflux")), freeAddress(t)
	command.Env = append([]string{
		"DATABASE_URL=" + postgrestest.Start(t).NewStore(t) + "&sslmode=disable", "LISTEN_ADDR=" + address, "RUN_MIGRATIONS=1",
		"CREATE_ADMIN=1", "ADMIN_USERNAME=reader", "ADMIN_PASSWORD=reading", "DISABLE_SCHEDULER_SERVICE=1",
	}, env...)
	runInBackground(t, command, new(syncBuffer))
	m := miniflux{t, "http://reader:reading@" + address}
	eventually(t, "Miniflux is ready", func() bool {
		r, err := trySend(http.MethodGet, m.url+"/v1/me", "")
		return err == nil && r.status == http.StatusOK
	})
	return m
}

func (m miniflux) call(method, path, body string) reply {
	m.t.Helper()
	return send(m.t, method, m.url+"/v1"+path, body)
}

func (m miniflux) refresh(feeds int) {
	m.t.Helper()
	for id := 1; id <= feeds; id++ {
		m.call(http.MethodPut, fmt.Sprintf("/feeds/%d/refresh", id), "").want(m.t, http.StatusNoContent)
	}
}

func (m miniflux) wantEntries(want int) {
	m.t.Helper()
	entries := decodeReply[struct{ Total int }](m.t, m.call(http.MethodGet, "/entries", "").want(m.t, http.StatusOK))
	if entries.Total != want {
		m.t.Fatalf("Miniflux holds %d entries, want %d", entries.Total, want)
	}
}

// awaitNotModified waits until nginx has logged exactly so many 304s.
func (s site) awaitNotModified(want int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("nginx has logged %d 304s", want), func() bool { return strings.Count(s.logs(), `" 304 `) == want })
}

func TestMinifluxReadsThroughNginxAndThenGets304s(t *testing.T) {
	t.Parallel()
	s, publisher := startSite(t, layout{file: "nginx-path.conf", prefix: "/feeds"}, quickPolls()...), newOrigin(t)
	m, key := startMiniflux(t, "FETCHER_ALLOW_PRIVATE_NETWORKS=1", "SSL_CERT_FILE="+s.certificate()), s.newKey()
	atom := "/k/" + key + "/feed/" + publisher.publish("/atom", atomFeed("", 2, 1))
	rss := publisher.publish("/rss", `<rss version="2.0"><channel><title>R</title><item><guid>r1</guid><title>One</title></item></channel></rss>`)
	jsonFeed := publisher.publish("/json", `{"version": "https://jsonfeed.org/version/1.1", "title": "J", "items": [{"id": "j1", "content_text": "One"}]}`)
	for _, subscription := range []string{
		fmt.Sprintf(`{"feed_url": %q}`, s.url+atom),
		fmt.Sprintf(`{"feed_url": %q, "username": "miniflux", "password": %q}`, s.url+"/feed?url="+url.QueryEscape(rss), key),
		fmt.Sprintf(`{"feed_url": %q}`, s.url+s.get("/k/"+key+"/feed/"+jsonFeed).canonical()),
	} {
		m.call(http.MethodPost, "/feeds", subscription).want(t, http.StatusCreated)
	}
	m.wantEntries(4)
	m.refresh(3)
	s.awaitNotModified(3)

	// Entry 3 comes and goes between two refreshes.
	for _, n := range []int{3, 4} {
		publisher.publish("/atom", atomFeed("", n))
		eventually(t, "feedweir has the new entry", func() bool { return strings.Contains(s.get(atom).body, entryID(n)) })
	}
	m.refresh(3)
	m.wantEntries(6)
	s.awaitNotModified(3 + 2)
	m.refresh(3)
	s.awaitNotModified(3 + 2 + 3)
}

func TestMinifluxRefusesAPrivateAddressUnlessItIsTold(t *testing.T) {
	t.Parallel()
	m, n := startMiniflux(t), startNode(t)
	feed := n.url + "/feed/" + newOrigin(t).publish("/feed", atomFeed("", 1))
	if r := m.call(http.MethodPost, "/feeds", fmt.Sprintf(`{"feed_url": %q}`, feed)); !strings.Contains(r.body, "private network") {
		t.Errorf("got %d: %s", r.status, r.body)
	}
}

func TestNewsboatReadsThroughNginxAndThenGetsA304(t *testing.T) {
	t.Parallel()
	s := startSite(t, layout{file: "nginx-root.conf"})
	feed := s.url + "/k/" + s.newKey() + "/feed/" + newOrigin(t).publish("/feed", atomFeed("", 2, 1))
	reader := newNewsboat(t, feed+" notes")
	reader.env = []string{"CURL_CA_BUNDLE=" + s.certificate()}
	for range 3 { // newsboat 2.21 keeps validators only from its second reload on
		if got := reader.reload()[feed]; got != 2 {
			t.Fatalf("newsboat has %d entries, want 2", got)
		}
	}
	eventually(t, "nginx has logged a 304", func() bool { return strings.Contains(s.logs(), `" 304 `) })
}
