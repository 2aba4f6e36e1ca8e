package upstream

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"feedweir/store"
)

const (
	// maxLayers bounds how many codings are taken off one body.
	maxLayers = 4
	// maxUnpacking bounds how many decoders hold a large window at once.
	maxUnpacking = 4
)

// A decoder reads bodies, believing their bytes over their Content-Encoding.
//
// Gzip, whose window is small, is undone as it arrives. Anything else is
// stored first, so that a slow transfer never holds a window of megabytes.
type decoder struct {
	maxSize int64
	// maxCoded leaves room for what a coding adds to incompressible data.
	maxCoded  int64
	unpacking chan struct{}
}

func newDecoder(maxSize int64) decoder {
	maxSize = min(maxSize, math.MaxInt64/2)
	return decoder{maxSize: maxSize, maxCoded: maxSize + maxSize/128 + 1024, unpacking: make(chan struct{}, maxUnpacking)}
}

// read returns the decoded body of a response.
func (d decoder) read(ctx context.Context, response *http.Response) (*Body, error) {
	if response.ContentLength > d.maxCoded {
		return nil, d.tooLarge()
	}
	labels := labelledCodings(response.Header)
	wire := bufio.NewReader(d.limit(response.Body))
	// PHP often lets a line end slip out ahead of its compressed output.
	const strayLength = 4
	head, err := wire.Peek(strayLength + magicLength)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if rest := bytes.TrimLeft(head, " \t\r\n"); len(rest) < len(head) && sniff(rest) == gzipCoding {
		_, _ = wire.Discard(len(head) - len(rest)) // they were peeked, so it cannot fail
		head = rest
	}
	arriving := identity
	// Brotli has no magic number, and can happen to begin with gzip's.
	if sniff(head) == gzipCoding && (len(labels) == 0 || labels[0] != brotliCoding) {
		arriving = gzipCoding
		labels = withoutLeading(labels, gzipCoding)
	}
	body, err := d.spool(arriving, wire)
	if err != nil {
		return nil, err
	}
	if body, err = d.unwrap(ctx, body, labels, arriving != identity); err == nil {
		err = d.checkSize(body)
	}
	if err != nil {
		body.Close()
		return nil, err
	}
	return body, nil
}

// unwrap takes off the codings that the labels name, outermost first, and any
// that the bytes show. Even with an error it returns a body to close.
func (d decoder) unwrap(ctx context.Context, body *Body, labels []coding, decoded bool) (*Body, error) {
	var unmet coding // a label that the bytes did not bear out
	for layers := 0; body.size > 0; {
		head := body.head()
		next := sniff(head)
		// Plain text is not even tried: some of it is valid deflate, by chance.
		guess := len(labels) > 0 && !labels[0].hasMagic() && !isPlainText(head)
		if len(labels) > 0 {
			if guess {
				next = labels[0]
			}
			unmet, labels = labels[0], labels[1:]
		}
		if next == identity {
			if len(labels) == 0 {
				break
			}
			continue
		}
		if layers++; layers > maxLayers {
			return body, fail(store.CauseTooLarge, "the body is compressed more than %d times over", maxLayers)
		}
		inner, err := d.unpack(ctx, next, body)
		if _, damaged := errors.AsType[damage](err); damaged && guess {
			continue // the label may be false
		}
		if err != nil {
			return body, err
		}
		body.Close()
		body, decoded = inner, true
	}
	if unmet != identity && body.size > 0 && !looksLikeText(body.head()) && (!decoded || !unmet.hasMagic()) {
		return body, damage{unmet}
	}
	return body, nil
}

func (d decoder) unpack(ctx context.Context, c coding, body *Body) (*Body, error) {
	select {
	case d.unpacking <- struct{}{}:
		defer func() { <-d.unpacking }()
		return d.spool(c, bufio.NewReader(body.reader()))
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// spool stores what source decodes to.
func (d decoder) spool(c coding, source *bufio.Reader) (*Body, error) {
	body := &Body{}
	err := c.decode(source, func(plain io.Reader) error {
		_, err := io.Copy(spool{body}, d.limit(plain))
		return err
	})
	if err == nil {
		return body, nil
	}
	body.Close()
	if _, explained := errors.AsType[*store.Failure](err); explained {
		return nil, err
	}
	return nil, damage{c}
}

func (d decoder) checkSize(body *Body) error {
	switch {
	case body.size == 0:
		return fail(store.CauseNotFeed, "the publisher sent an empty body")
	case body.size > d.maxSize:
		return d.tooLarge()
	}
	return nil
}

func (d decoder) tooLarge() *store.Failure {
	return fail(store.CauseTooLarge, "the feed is larger than %s (--max-feed-size)", byteSize(d.maxSize))
}

func (d decoder) limit(r io.Reader) io.Reader { return &limited{source: r, decoder: d} }

// limited fails once its source has given more than any layer may hold.
type limited struct {
	source  io.Reader
	decoder decoder
	read    int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	if l.read += int64(n); l.read > l.decoder.maxCoded {
		return 0, l.decoder.tooLarge()
	}
	return n, err
}

// damage is the error of bytes that are not what a coding would write.
type damage struct{ coding coding }

func (d damage) Error() string { return d.Unwrap().Error() }

func (d damage) Unwrap() error {
	return fail(store.CauseBroken, "the body's %s data is damaged or cut short", cmp.Or(d.coding, "stored"))
}

// labelledCodings lists the codings that we know in Content-Encoding,
// outermost first. Servers also put "none", "utf-8" and the like there.
func labelledCodings(header http.Header) []coding {
	var labels []coding
	for _, line := range header.Values("Content-Encoding") {
		for label := range strings.SplitSeq(line, ",") {
			switch c := coding(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(label)), "x-")); c {
			case gzipCoding, brotliCoding, zstdCoding, deflateCoding:
				labels = append(labels, c)
			}
		}
	}
	slices.Reverse(labels)
	return labels[:min(len(labels), maxLayers)]
}

func withoutLeading(labels []coding, c coding) []coding {
	if len(labels) > 0 && labels[0] == c {
		return labels[1:]
	}
	return labels
}

func isPlainText(head []byte) bool {
	return utf8.Valid(head) && strings.HasPrefix(http.DetectContentType(head), "text/")
}

// documentStart matches the start of markup or JSON, or a byte order mark.
var documentStart = regexp.MustCompile(`^(\s*[<{]|\x00<\x00|\x{feff})`)

// looksLikeText tells a document under a false label from damaged coded data.
func looksLikeText(head []byte) bool {
	kind := http.DetectContentType(head)
	// Brotli stores short text as it is, behind three bytes that may pass for text too.
	return documentStart.Match(head) || strings.Contains(kind, "utf-16") ||
		(strings.HasPrefix(kind, "text/") && head[0] < utf8.RuneSelf)
}
