package proxy

import (
	"compress/gzip"
	"io"
	"strings"
	"testing"
)

func TestLargeCatchUpsShareTheirCompressedPieces(t *testing.T) {
	r := newRig(t, Config{PublicURL: "https://feeds.example", CacheSize: 256 << 20})
	// Each entry is larger than pieceSize, so each ends a piece.
	padded := func(newest int) string {
		return strings.ReplaceAll(atom(newest, newest-1), "</entry>", "<!--"+strings.Repeat("filler ", pieceSize/6)+"--></entry>")
	}
	id := r.enrol(feedAddress, padded(2))
	var tags []string
	for newest := 3; newest <= 8; newest++ {
		tags = append(tags, r.get("/f/"+id).Header().Get("ETag"))
		r.poll(id, padded(newest))
	}
	for _, tag := range tags[:3] {
		reply := r.get("/f/"+id, "If-None-Match", tag, "Accept-Encoding", "gzip, zstd")
		want(t, "the coding", reply.Header().Get("Content-Encoding"), "gzip")
		packed, err := gzip.NewReader(reply.Body)
		r.must(err)
		plain, err := io.ReadAll(packed)
		r.must(err)
		want(t, "the same as uncompressed", string(plain) == r.get("/f/"+id, "If-None-Match", tag).Body.String(), true)
	}
	pieces := 0
	for v := range r.bodies.rest.Keys() {
		if v.kind == kindPiece {
			pieces++
		}
	}
	want(t, "pieces: six entries, and the end", pieces, 7)
}
