package proxy

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/polling"
)

// A discard is a ResponseWriter that keeps only its status.
type discard struct {
	header http.Header
	status int
}

func (d *discard) Header() http.Header         { return d.header }
func (d *discard) WriteHeader(status int)      { d.status = status }
func (d *discard) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkWarmRead times the handler alone, with and without a key.
func BenchmarkWarmRead(b *testing.B) {
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx := b.Context()
	s, err := badgerdb.Open(b.TempDir(), store.Options{})
	must(err)
	defer s.Close()
	key, secret, err := s.Accounts.CreateKey(ctx, "reader")
	must(err)
	pass, err := s.Access.Read(ctx, key.ID, feeds.Address{URL: feedAddress})
	must(err)
	claims, err := s.Polling.Claim(ctx, 1, polling.Pace{Provisional: func(*feeds.Feed) time.Duration { return time.Hour }})
	must(err)
	_, err = s.FinishPoll(ctx, &claims[0], store.PollResult{
		Arrival: &history.Arrival{Content: history.Bytes(atom(20, 1))}, Conclude: func(*feeds.Feed, *feeds.Journal, feeds.Change) {},
	})
	must(err)
	p := New(s, Config{Access: AccessOpen, PublicURL: publicURL, CacheSize: 8 << 20, Front: directFront{}}, slog.New(slog.DiscardHandler))
	defer p.Close()

	for _, way := range [][2]string{
		{"address", "/f/" + pass.Feed.ID}, {"key's address", "/f/" + pass.Address},
		{"URL", "/feed/" + feedAddress}, {"URL with key", "/k/" + secret + "/feed/" + feedAddress},
	} {
		b.Run(way[0], func(b *testing.B) {
			request := httptest.NewRequest(http.MethodGet, way[1], nil)
			request.Header.Set("Accept-Encoding", "gzip")
			request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; Miniflux/2.2.0; +https://miniflux.app)")
			w := &discard{header: http.Header{}}
			b.ReportAllocs()
			for b.Loop() {
				p.ServeHTTP(w, request)
			}
			if w.status != http.StatusOK {
				b.Fatalf("status %d", w.status)
			}
		})
	}
}
