package proxy

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"feedweir/store/feeds"
)

func TestAFeedThatStopsMirroringHasItsHistoryBackAtOnce(t *testing.T) {
	r := newRig(t, Config{})
	id := r.enrol(feedAddress, atom(2, 1))
	path := "/f/" + id
	away := r.get(path).Header().Get("ETag")
	r.poll(id, atom(4, 3))
	r.poll(id, atom(5, 4))
	window := r.get(path).Header().Get("ETag")
	all := r.get(path + "?all").Header().Get("ETag")
	for _, c := range []struct {
		retention        time.Duration
		catchUp, history int
	}{{0, 2, 2}, {feeds.Forever, 3, 5}, {0, 2, 2}, {time.Hour, 3, 5}} {
		r.change(id, func(feed *feeds.Feed) { feed.Settings.Retention = &c.retention })
		name := fmt.Sprintf("with a retention of %s, ", c.retention)
		want(t, name+"the catch-up", len(r.itemsIn(r.get(path, "If-None-Match", away))), c.catchUp)
		want(t, name+"the window", r.get(path, "If-None-Match", window).Code, http.StatusNotModified)
		reply := r.get(path+"?all", "If-None-Match", all)
		want(t, name+"the history", len(r.itemsIn(reply)), c.history)
		all = reply.Header().Get("ETag")
		want(t, name+"the history again", r.get(path+"?all", "If-None-Match", all).Code, http.StatusNotModified)
	}
	r.poll(id, atom(6, 5))
	want(t, "the history after a new entry", len(r.itemsIn(r.get(path+"?all", "If-None-Match", all))), 6)
}
