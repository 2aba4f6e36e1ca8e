package websub

import (
	"context"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestPushesAroundTheSpoolsLimits(t *testing.T) {
	w := newWorld(t)
	w.peer = w.goodHub(day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	entry := 1
	sized := func(size int) *http.Request {
		entry++
		r := pushRequest(w.sent[0], strings.Replace(entryFeed(entry), "<entry>", strings.Repeat(" ", size-len(entryFeed(entry)))+"<entry>", 1))
		r.ContentLength = -1 // as if chunked
		return r
	}
	want := func(what string, r *http.Request, status, entries int) {
		t.Helper()
		got := w.serve(r).Code
		if feed, _ := w.store.Feeds.Get(w.ctx, id); got != status || feed.Edition.Entries != entries {
			t.Errorf("%s: got %d and %d entries, want %d and %d", what, got, feed.Edition.Entries, status, entries)
		}
	}
	limit := int(w.config.MaxPushSize)
	want("just in memory", sized(maxInMemory-1), http.StatusOK, 2)
	want("just out of it", sized(maxInMemory), http.StatusOK, 3)
	want("at the limit", sized(limit), http.StatusOK, 4)
	want("past it", sized(limit+1), http.StatusRequestEntityTooLarge, 4)

	broken := sized(limit)
	broken.Body = io.NopCloser(io.MultiReader(io.LimitReader(broken.Body, 1<<19), iotest.ErrReader(io.ErrUnexpectedEOF)))
	want("broken off", broken, http.StatusBadRequest, 4)

	if !w.disk.TryAcquire(maxOnDisk) {
		t.Fatal("a place on disk was not given back")
	}
	want("a small one while the disk is taken", sized(1000), http.StatusOK, 5)
	waiting := sized(limit)
	ctx, giveUp := context.WithCancel(t.Context())
	waiting.Body = io.NopCloser(io.TeeReader(waiting.Body, onWrite(giveUp)))
	want("a large one, whose hub gives up", waiting.WithContext(ctx), http.StatusInternalServerError, 5)
	w.disk.Release(maxOnDisk)

	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	want("no temporary folder", sized(limit), http.StatusInternalServerError, 5)
}

type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestDroppedPushesAreCounted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	for _, header := range []string{"", "sha256=00", sign(nil, "a guess")} {
		r := pushRequest(w.sent[0], entryFeed(2))
		r.Header.Set(signatureHeader, header)
		w.serve(r)
	}
	last, err := w.store.Push.LastHubCallback(w.ctx)
	if tally := w.store.Tally.Totals(); tally.PushesDropped != 3 || tally.Pushes != 0 || !last.IsZero() || err != nil {
		t.Errorf("got %d dropped, %d taken, and a callback at %v (%v)", tally.PushesDropped, tally.Pushes, last, err)
	}
	w.serve(pushRequest(w.sent[0], entryFeed(2)))
	if last, err := w.store.Push.LastHubCallback(w.ctx); !last.Equal(w.store.Now()) {
		t.Errorf("the last callback was at %v (%v), want now", last, err)
	}
}
