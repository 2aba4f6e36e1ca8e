package upstream

import (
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

	"feedweir/store/feeds"
)

const (
	// maxLayers bounds how many codings are taken off one body.
	maxLayers = 4
	// maxUnpacking bounds how many decoders hold a large window at once.
	maxUnpacking = 4
	sniffLength  = 512
)

// A decoder reads bodies, believing their bytes over their Content-Encoding.
// A body is stored before it is decoded, so that a slow transfer never holds a window of megabytes.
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
	body, err := d.spool(identity, response.Body)
	if err != nil {
		return nil, err
	}
	if body, err = d.unwrap(ctx, body, labelledCodings(response.Header)); err == nil {
		err = d.checkSize(body)
	}
	if err != nil {
		body.Close()
		return nil, err
	}
	return body, nil
}

// unwrap takes off one coding after another: the one that the bytes show, or
// else the next that the labels name. Even with an error it returns a body to close.
func (d decoder) unwrap(ctx context.Context, body *Body, labels []coding) (*Body, error) {
	for layers := 0; body.size > 0; layers++ {
		head := body.Head(sniffLength)
		shown, guess := sniff(head), identity
		// Plain text is not even tried: some of it is valid deflate, by chance.
		if i := slices.IndexFunc(labels, coding.lacksMagic); i >= 0 && !isPlainText(head) {
			guess = labels[i]
		}
		if shown != identity && layers == maxLayers {
			return body, fail(feeds.CauseTooLarge, "the body is compressed more than %d times over", maxLayers)
		}
		inner, used, err := d.unpack(ctx, body, shown, guess)
		switch {
		case err != nil:
			return body, err
		case inner != nil:
			body.Close()
			body = inner
			if i := slices.Index(labels, used); i >= 0 {
				labels = slices.Delete(labels, i, i+1)
			}
		case shown != identity:
			return body, damage{shown}
		case len(labels) > 0 && (layers == 0 || guess != identity) && !looksLikeText(head):
			return body, damage{cmp.Or(guess, labels[0])}
		default:
			return body, nil
		}
	}
	return body, nil
}

// unpack returns what the first of the codings that fits decodes a body to, or nil if none does.
func (d decoder) unpack(ctx context.Context, body *Body, codings ...coding) (*Body, coding, error) {
	for _, c := range slices.DeleteFunc(codings, func(c coding) bool { return c == identity }) {
		select {
		case d.unpacking <- struct{}{}:
		case <-ctx.Done():
			return nil, c, ctx.Err()
		}
		inner, err := d.spool(c, body.reader())
		<-d.unpacking
		if _, damaged := errors.AsType[damage](err); !damaged {
			return inner, c, err
		}
	}
	return nil, identity, nil
}

// spool stores what source decodes to.
func (d decoder) spool(c coding, source io.Reader) (*Body, error) {
	body := &Body{}
	err := c.decode(spool{body, d}, source)
	if err == nil {
		return body, nil
	}
	body.Close()
	if _, explained := errors.AsType[*feeds.Failure](err); explained {
		return nil, err
	}
	return nil, damage{c}
}

func (d decoder) checkSize(body *Body) error {
	switch {
	case body.size == 0:
		return fail(feeds.CauseNotFeed, "the publisher sent an empty body")
	case body.size > d.maxSize:
		return d.tooLarge()
	}
	return nil
}

func (d decoder) tooLarge() *feeds.Failure {
	return fail(feeds.CauseTooLarge, "the feed is larger than %s (--max-feed-size)", byteSize(d.maxSize))
}

// damage is the error of bytes that are not what a coding would write.
type damage struct{ coding coding }

func (d damage) Error() string { return d.Unwrap().Error() }

func (d damage) Unwrap() error {
	return fail(feeds.CauseBroken, "the body's %s data is damaged or cut short", cmp.Or(d.coding, "stored"))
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
