package serving

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/synth"
)

const (
	mixFeeds = 100
	// large parts the feeds of the mix from podcasts, which would be most of its bytes.
	large = 1 << 20
)

// An origin publishes documents as /0, /1 and so on, whatever comes before that in the path.
type origin struct {
	plain, gzipped [][]byte
	modified       time.Time
	requests       atomic.Int64
}

// newOrigin makes a podcast the first document. The rest are candidates for the mix, in random order.
func newOrigin(dir string, seed uint64) (*origin, error) {
	library := synth.NewLibrary(seed)
	podcast := library.Podcast(0, 4<<20)
	o := &origin{plain: [][]byte{podcast.Document(podcast.Window)}, modified: time.Now().Add(-time.Hour)}
	if dir == "" {
		for n := range mixFeeds {
			o.plain = append(o.plain, library.Typical(n+1).Document(100))
		}
	} else if err := o.load(dir, seed); err != nil {
		return nil, fmt.Errorf("reading --feeds: %w", err)
	}
	for _, document := range o.plain {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write(document) // a buffer takes everything
		w.Close()
		o.gzipped = append(o.gzipped, out.Bytes())
	}
	return o, nil
}

func (o *origin) load(dir string, seed uint64) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	largest := 2 * large
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(files)) {
		if files[i].IsDir() {
			continue
		}
		document, err := os.ReadFile(filepath.Join(dir, files[i].Name()))
		switch {
		case err != nil:
			return err
		case len(document) < large:
			o.plain = append(o.plain, document)
		case len(document) > largest:
			o.plain[0] = document
			largest = len(document)
		}
	}
	return nil
}

func (o *origin) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(path.Base(r.URL.Path))
	if err != nil || n < 0 || n >= len(o.plain) {
		http.NotFound(w, r)
		return
	}
	o.requests.Add(1)
	header := w.Header()
	body := o.plain[n]
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		body = o.gzipped[n]
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("Content-Type", "application/xml")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Set("Cache-Control", "max-age=86400")
	header.Set("Vary", "Accept-Encoding")
	header.Set("ETag", fmt.Sprintf(`"feed-%d-%x"`, n, len(body)))
	header.Set("Last-Modified", o.modified.UTC().Format(http.TimeFormat))
	_, _ = w.Write(body) // the contender's reply is what gets checked
}
