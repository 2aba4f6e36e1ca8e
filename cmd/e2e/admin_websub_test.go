package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// awaitPage logs in, and reads a page until it has every text.
func (n *node) awaitPage(path string, texts ...string) {
	n.t.Helper()
	login := send(n.t, http.MethodPost, n.url+"/admin/login", "password="+url.QueryEscape(adminPassword), "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(login.header.Get("Set-Cookie"), ";")
	for _, text := range texts {
		eventually(n.t, path+" shows "+text, func() bool {
			return strings.Contains(n.get(path, "Cookie", cookie).want(n.t, http.StatusOK).body, text)
		})
	}
}

func TestPagesShowWebSubBothWays(t *testing.T) {
	t.Parallel()
	f := newVerifiedFeed(t, "--admin-password", adminPassword)
	reader := f.subscribe("/inbox")
	f.push(2)
	reader.awaitEntry(2)
	f.node.awaitPage("/admin/feeds/"+strings.TrimPrefix(f.path, "/f/"),
		`class="state pushed"`, "<dd>active</dd>", "<dd>"+f.hub.url+"</dd>", "<p>"+f.publisher.url+"<br>", "Last delivery <time", "pushed ·")
	f.node.awaitPage("/admin/maintenance", "a hub last called back")
}

func TestOverviewSaysThatNoHubEverCalledBack(t *testing.T) {
	t.Parallel()
	n := startPublic(t, "--admin-password", adminPassword)
	f := newPushedFeed(t, n, func(w http.ResponseWriter, _ hubRequest) {
		http.Error(w, "the callback cannot be reached", http.StatusBadRequest)
	})
	n.awaitPage("/admin/", "No hub has ever called back.", "hub trouble", "Field notes")
	n.awaitPage("/admin/feeds/"+strings.TrimPrefix(f.path, "/f/"), "400")
}
