package websub

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

func TestPushesInEveryCoding(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	entries := 1
	for label, newWriter := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(to io.Writer) io.WriteCloser { return gzip.NewWriter(to) },
		"":        func(to io.Writer) io.WriteCloser { return gzip.NewWriter(to) },
		"br":      func(to io.Writer) io.WriteCloser { return brotli.NewWriter(to) },
		"deflate": func(to io.Writer) io.WriteCloser { return zlib.NewWriter(to) },
		"zstd": func(to io.Writer) io.WriteCloser {
			writer, err := zstd.NewWriter(to)
			w.must(err)
			return writer
		},
	} {
		entries++
		var coded strings.Builder
		writer := newWriter(&coded)
		_, err := io.WriteString(writer, entryFeed(entries))
		w.must(err)
		w.must(writer.Close())
		push := pushRequest(w.sent[0], coded.String())
		push.Header.Set("Content-Encoding", label)
		w.serve(push)
		if feed, err := w.store.Feeds.Get(w.ctx, id); feed.Edition.Entries != entries {
			t.Fatalf("after a push labelled %q: %d entries (%v), want %d", label, feed.Edition.Entries, err, entries)
		}
	}
}

func TestAPushThatInflatesPastTheLimitIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.peer = w.goodHub(day)
	id := w.addFeed("https://blog.example/feed", hubA)
	w.pass(0)
	var coded strings.Builder
	writer := gzip.NewWriter(&coded)
	_, err := io.WriteString(writer, entryFeed(2)+strings.Repeat(" ", 1<<20))
	w.must(err)
	w.must(writer.Close())
	push := pushRequest(w.sent[0], coded.String())
	push.Header.Set("Content-Encoding", "gzip")
	if response := w.serve(push); response.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("the hub was told %d %s", response.Code, response.Body)
	}
	if feed, err := w.store.Feeds.Get(w.ctx, id); err != nil || feed.Poll.Nudge.IsZero() {
		t.Errorf("no poll is to fetch what was refused (%v)", err)
	}
}
