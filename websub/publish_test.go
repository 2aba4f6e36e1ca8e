package websub

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
)

func TestPings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const blog, other = "https://blog.example/feed", "https://other.example/feed"
	id := w.addFeed(blog)
	ping := func(query, form string) *httptest.ResponseRecorder {
		r := httptest.NewRequest(http.MethodPost, HubPath+query, strings.NewReader(form))
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		return w.serve(r)
	}
	now := w.store.Now()
	for _, c := range []struct {
		query, form string
		status      int
		nudged      bool
	}{
		{"", "hub.mode=publish&hub.url=" + blog, http.StatusNoContent, true},
		{"", "hub.mode=publish&hub.url[]=" + other + "&hub.url[]=" + blog, http.StatusNoContent, true},
		{"", "hub.mode=publish&hub.topic=" + publicURL + topicPath + id, http.StatusNoContent, true},
		{"?hub.mode=publish&hub.url=" + blog, "", http.StatusNoContent, true},
		{"", "hub.mode=publish&hub.url=" + other, http.StatusNoContent, false},
		{"", "hub.mode=publish&hub.url=" + publicURL + topicPath + "unknown", http.StatusNoContent, false},
		{"", "hub.mode=publish", http.StatusBadRequest, false},
		{"", "hub.mode=publish&hub.url=ftp://blog.example/", http.StatusBadRequest, false},
	} {
		w.editFeed(id, func(feed *feeds.Feed) { feed.Poll.Nudge, feed.Poll.Nudged = time.Time{}, now.Add(-20*time.Second) })
		got := ping(c.query, c.form)
		feed, err := w.store.Feeds.Get(w.ctx, id)
		if w.must(err); got.Code != c.status || feed.Poll.Nudge.Equal(now.Add(40*time.Second)) != c.nudged {
			t.Errorf("%s%s: got %d %q, and a poll at %v", c.query, c.form, got.Code, got.Body, feed.Poll.Nudge)
		}
	}
	if feeds, err := w.store.Feeds.Count(w.ctx); feeds != 1 {
		t.Errorf("%d feeds after the pings (%v)", feeds, err)
	}
}
