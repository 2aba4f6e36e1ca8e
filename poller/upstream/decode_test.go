package upstream

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"feedweir/store/feeds"
)

// pack applies codings in turn; "raw" is deflate without zlib's framing.
func pack(content string, codings ...string) string {
	for _, name := range codings {
		var packed strings.Builder
		var w io.WriteCloser
		switch name {
		case "gzip":
			w = gzip.NewWriter(&packed)
		case "br":
			w = brotli.NewWriterLevel(&packed, 1)
		case "zstd":
			w, _ = zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		case "deflate":
			w = zlib.NewWriter(&packed)
		case "raw":
			w, _ = flate.NewWriter(&packed, flate.BestSpeed)
		}
		if _, err := io.WriteString(w, content); err != nil || w.Close() != nil {
			panic("compressing in memory failed")
		}
		content = packed.String()
	}
	return content
}

func fetchLabelled(t *testing.T, config Config, label, body string) Reply {
	server := serve(t, answer(200, body, "Content-Encoding", label))
	return newClient(t, config).Fetch(t.Context(), Request{URL: server.URL})
}

func TestGzipIsKnownByItsBytes(t *testing.T) {
	bodies := map[string]string{
		"plain": feed, "gzip": pack(feed, "gzip"),
		"double gzip":            pack(feed, "gzip", "gzip"),
		"gzip members":           pack(feed[:9], "gzip") + pack(feed[9:], "gzip"),
		"a line end, then gzip":  "\r\n" + pack(feed, "gzip"),
		"gzip without a trailer": pack(feed, "gzip")[:len(pack(feed, "gzip"))-8],
		"gzip then junk":         pack(feed, "gzip") + "\n<!-- cached -->",
	}
	for name, body := range bodies {
		labels := []string{"", "gzip", "X-GZIP", "gzip, gzip", "identity", "utf-8"}
		if name != "plain" {
			labels = append(labels, "br", "zstd", "deflate")
		}
		for _, label := range labels {
			t.Run(name+" labelled "+label, func(t *testing.T) {
				reply := fetchLabelled(t, Config{}, label, body)
				wantBody(t, reply, feed)
				if reply.WireBytes != int64(len(body)) {
					t.Errorf("WireBytes = %d, want %d", reply.WireBytes, len(body))
				}
			})
		}
	}
}

func TestPlainTextOfAnyKindSurvivesAFalseLabel(t *testing.T) {
	for _, body := range []string{
		"\xef\xbb\xbf" + feed, "\n\n" + feed, "\xff\xfe<\x00r\x00", "\x00<\x00r", "<rss>\x01</rss>",
		`{"items":[]}`, "\n\n  \n" + feed, "<rss>\xe9</rss>", "{\"title\":\"\x01\"}", "Warning: in feed.php\n" + feed,
	} {
		wantBody(t, fetchLabelled(t, Config{}, "gzip", body), body)
	}
}

func decodeString(ctx context.Context, d decoder, label, body string) (string, error) {
	decoded, err := d.read(ctx, &http.Response{Header: headerOf("Content-Encoding", label), Body: io.NopCloser(strings.NewReader(body))})
	if err != nil {
		return "", err
	}
	defer decoded.Close()
	content, err := decoded.Bytes()
	return string(content), err
}

func TestAnyCodingDecodesAndNoCutOneDoes(t *testing.T) {
	d := newDecoder(1 << 20)
	rapid.Check(t, func(t *rapid.T) {
		content := "<rss>" + strings.Repeat(rapid.String().Draw(t, "text"), rapid.IntRange(1, 200).Draw(t, "times"))
		codings := rapid.SliceOfN(rapid.Just("gzip"), 0, 1).Draw(t, "inner")
		codings = append(codings, rapid.SampledFrom([]string{"gzip", "br", "zstd", "deflate", "raw"}).Draw(t, "outer"))
		label := strings.ReplaceAll(strings.Join(codings, ", "), "raw", "deflate")
		body := pack(content, codings...)
		if got, err := decodeString(t.Context(), d, label, body); got != content {
			t.Fatalf("decoded to %q, %v", got, err)
		}
		cut := body[:rapid.IntRange(1, len(body)-1).Draw(t, "cut")]
		if got, err := decodeString(t.Context(), d, label, cut); err == nil && got != content && strings.Contains(got, "<rss>") {
			t.Fatalf("a cut body decoded to %q", got)
		}
	})
}

func TestDamagedCodingsAreBroken(t *testing.T) {
	long := strings.Repeat(feed, 50)
	for _, label := range []string{"gzip", "br", "zstd", "deflate"} {
		body := pack(long, label)
		for name, damaged := range map[string]string{"half": body[:len(body)/2], "no end": body[:len(body)-1], "noise": "\x01\x02\xfe\x03" + body[4:]} {
			if label == "gzip" && name == "noise" {
				continue // without its first bytes it is no gzip, and goes to the parser
			}
			if label == "gzip" && name == "no end" {
				damaged = body[:len(body)-10] // the 8 bytes of its trailer may be missing
			}
			t.Run(label+" "+name, func(t *testing.T) {
				wantFailure(t, fetchLabelled(t, Config{}, label, damaged), feeds.CauseBroken, label+" data is damaged")
			})
		}
	}
	wantFailure(t, fetchLabelled(t, Config{}, "br", "\x8b\t\x80<rss>"), feeds.CauseBroken, "damaged")
	wrongSum := []byte(pack(long, "gzip"))
	wrongSum[len(wrongSum)-6]++
	wantFailure(t, fetchLabelled(t, Config{}, "gzip", string(wrongSum)), feeds.CauseBroken, "damaged")
}

func TestTheSizeLimitIsExactAndAppliesAfterDecoding(t *testing.T) {
	config := Config{MaxSize: 1 << 20}
	full := strings.Repeat("<", 1<<20)
	for _, codings := range [][]string{nil, {"gzip"}, {"br"}, {"zstd"}, {"deflate"}, {"gzip", "gzip"}} {
		label := strings.Join(codings, ",")
		wantBody(t, fetchLabelled(t, config, label, pack(full, codings...)), full)
		for _, over := range []string{"<", full} {
			wantFailure(t, fetchLabelled(t, config, label, pack(full+over, codings...)), feeds.CauseTooLarge, "1.0 MiB (--max-feed-size)")
		}
	}
}

func TestEndlessBodiesAreRefused(t *testing.T) {
	for name, piece := range map[string]string{
		"plain":         strings.Repeat(feed, 100),
		"gzip bomb":     pack(strings.Repeat("\x00", 1<<20), "gzip"),
		"empty members": strings.Repeat(pack("", "gzip"), 500),
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				for connected := true; connected; {
					connected = send(w, piece)
				}
			})
			reply := newClient(t, Config{MaxSize: 1 << 20}).Fetch(t.Context(), Request{URL: server.URL})
			wantFailure(t, reply, feeds.CauseTooLarge, "--max-feed-size")
		})
	}
}

func TestLayersAndWindowsAreBounded(t *testing.T) {
	wantBody(t, fetchLabelled(t, Config{}, "gzip", pack(feed, "gzip", "gzip", "gzip")), pack(feed, "gzip"))
	// A frame that asks for a window of 1 GiB, to hold one byte.
	wantFailure(t, fetchLabelled(t, Config{}, "zstd", "\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00<"), feeds.CauseTooLarge, "window")
	large := strings.Repeat("<", maxZstdWindow+1)
	wantBody(t, fetchLabelled(t, Config{}, "zstd", pack(large, "zstd")), large)
}

func TestALargeBodyLivesInAFileWithNoName(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	large := strings.Repeat("<", maxInMemory+1)
	reply := fetchLabelled(t, Config{}, "", large)
	if left, err := os.ReadDir(folder); len(left) > 0 || err != nil {
		t.Errorf("files %v (%v)", left, err)
	}
	wantBody(t, reply, large)
	if _, err := reply.Body.Bytes(); err == nil {
		t.Error("the file is still open after Close")
	}

	t.Setenv("TMPDIR", filepath.Join(folder, secret))
	wantFailure(t, fetchLabelled(t, Config{}, "", large), feeds.CauseBroken, "TMPDIR")
	wantBody(t, fetchLabelled(t, Config{}, "", large[1:]), large[1:])
}

func FuzzDecode(f *testing.F) {
	for _, label := range []string{"gzip", "br", "zstd", "deflate"} {
		f.Add(label, []byte(pack(feed, label)))
	}
	const limit = 4096
	d := newDecoder(limit)
	f.Fuzz(func(t *testing.T, label string, body []byte) {
		got, err := decodeString(t.Context(), d, label, string(body))
		if err == nil && (got == "" || len(got) > limit) || err != nil && asReply(err).Failure == nil {
			t.Errorf("decoded to %d bytes, %v", len(got), err)
		}
		if label == "" && err == nil && !isGzip(body) && !bytes.Equal(body, []byte(got)) {
			t.Errorf("a plain body became %q", got)
		}
	})
}
