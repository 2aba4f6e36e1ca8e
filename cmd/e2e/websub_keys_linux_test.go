package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnAFullDiskARevokedKeyGetsNoPush(t *testing.T) {
	t.Parallel()
	slow(t)
	disk, publisher := smallDisk(t, "96m"), newOrigin(t)
	n := newNode(t, quickPolls("--data", filepath.Join(disk, "data"), "--admin-password="+adminPassword)...)
	n.flags = append(n.flags, "--public-url", n.url)
	n.start()
	feedURL := publisher.publish("/feed", atomFeed("", 1))
	key := n.makeReaderKey("leaving")
	own := strings.TrimPrefix(n.get(key.path(feedURL)).want(t, http.StatusOK).canonical(), n.url)
	r := newReader(publisher, "/reader")
	r.ask(n, "subscribe", own)
	r.behave(false, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	publisher.publish("/feed", atomFeed("", 2, 1))
	r.awaitEntry(2) // so a retry is owed

	filler := filepath.Join(disk, "filler")
	must(t, os.WriteFile(filler, make([]byte, 40<<20), 0o600))
	n.awaitText("/readyz", "the disk is nearly full")
	n.revoke(key)
	sent := len(r.posts.all())
	n.get(own).want(t, http.StatusNotFound)
	must(t, os.Remove(filler))
	if mode := r.calls.await(2).Get("hub.mode"); mode != "denied" {
		t.Errorf("it was told %q", mode)
	}
	r.posts.wantCount(sent)
}
