package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"

	"feedweir/store/feeds"
	"feedweir/store/spool"
)

const (
	// maxInMemory is the size past which a body moves to a temporary file.
	maxInMemory = 64 << 10
	// maxGzipLayers allows for a script and its web server that both compress.
	maxGzipLayers = 2
	// maxUnpacking bounds how many decoders hold a large window at once.
	maxUnpacking = 4
)

// A Body is a fetched document.
type Body = spool.Buffer

// A decoder reads bodies. Gzip is known by its first bytes, as servers often get that
// label wrong; other codings go by their label. A body is stored before it is
// decoded, so that a slow transfer never holds a window of megabytes.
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

// limitedTo returns a decoder with a lower limit, or for 0 the same.
func (d decoder) limitedTo(maxSize int64) decoder {
	if maxSize == 0 || maxSize >= d.maxSize {
		return d
	}
	lower := newDecoder(maxSize)
	lower.unpacking = d.unpacking
	return lower
}

// read returns the decoded body of a response.
func (d decoder) read(ctx context.Context, response *http.Response) (*Body, error) {
	if response.ContentLength > d.maxCoded {
		return nil, d.tooLarge()
	}
	body, err := d.store(identity, response.Body)
	if err != nil {
		return nil, err
	}
	if label := labelledCoding(response.Header); label != identity && body.Size() > 0 && !isGzip(body.Head(gzipHeadSize)) {
		body, err = d.unpack(ctx, label, body)
	}
	for layers := 0; err == nil && layers < maxGzipLayers && isGzip(body.Head(gzipHeadSize)); layers++ {
		body, err = d.unpack(ctx, gzipCoding, body)
	}
	switch {
	case err != nil:
		return nil, err
	case body.Size() == 0:
		return nil, fail(feeds.CauseNotFeed, "the publisher sent an empty body")
	case body.Size() > d.maxSize:
		body.Close()
		return nil, d.tooLarge()
	}
	return body, nil
}

// unpack closes a body, and returns what it decodes to.
func (d decoder) unpack(ctx context.Context, c coding, body *Body) (*Body, error) {
	defer body.Close()
	select {
	case d.unpacking <- struct{}{}:
		defer func() { <-d.unpacking }()
		return d.store(c, body.Reader())
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// store returns what source decodes to.
func (d decoder) store(c coding, source io.Reader) (*Body, error) {
	body := &Body{InMemory: maxInMemory}
	err := c.decode(limitedBody{body, d}, source)
	if err == nil {
		return body, nil
	}
	body.Close()
	if _, explained := errors.AsType[*feeds.Failure](err); explained {
		return nil, err
	}
	return nil, damage{c}
}

// A limitedBody fills a Body, up to what any layer of it may hold.
type limitedBody struct {
	body    *Body
	decoder decoder
}

func (l limitedBody) Write(p []byte) (int, error) {
	if l.body.Size()+int64(len(p)) > l.decoder.maxCoded {
		return 0, l.decoder.tooLarge()
	}
	n, err := l.body.Write(p)
	if err != nil {
		return n, fail(feeds.CauseBroken, "%v", err)
	}
	return n, nil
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
