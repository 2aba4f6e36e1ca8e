package upstream

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"feedweir/store"
)

// A coding is a value of Content-Encoding.
type coding string

const (
	identity      coding = ""
	gzipCoding    coding = "gzip"
	brotliCoding  coding = "br"
	zstdCoding    coding = "zstd"
	deflateCoding coding = "deflate"
)

const (
	magicLength = 4
	// maxZstdWindow is twice what RFC 9659 lets a server use, and the most
	// that brotli's format allows.
	maxZstdWindow = 16 << 20
)

// sniff names the coding whose magic number begins head.
func sniff(head []byte) coding {
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzipCoding
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		return zstdCoding
	}
	return identity
}

func (c coding) hasMagic() bool { return c == gzipCoding || c == zstdCoding }

// decode hands use a reader of what source decodes to.
func (c coding) decode(source *bufio.Reader, use func(io.Reader) error) error {
	switch c {
	case gzipCoding:
		return use(&gzipMembers{source: source})
	case brotliCoding:
		return use(brotli.NewReader(source))
	case zstdCoding:
		return decodeZstd(source, use)
	case deflateCoding:
		// The name means zlib's framing, but some servers leave that out.
		if head, _ := source.Peek(2); len(head) < 2 || head[0]&0x0f != 8 || (int(head[0])<<8|int(head[1]))%31 != 0 {
			return use(flate.NewReader(source))
		}
		plain, err := zlib.NewReader(source)
		if err != nil {
			return err
		}
		return use(plain)
	default:
		return use(source)
	}
}

func decodeZstd(source io.Reader, use func(io.Reader) error) error {
	plain, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
	if err != nil {
		return err
	}
	defer plain.Close()
	err = use(plain)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fail(store.CauseTooLarge, "the body's zstd data needs a window of more than %s", byteSize(maxZstdWindow))
	}
	return err
}

// gzipMembers reads gzip members until something else follows, and skips that:
// page caches append their comments to a body that is already compressed.
type gzipMembers struct {
	source *bufio.Reader
	member gzip.Reader
	inside bool
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	if !g.inside {
		head, err := g.source.Peek(magicLength)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if sniff(head) != gzipCoding {
			if _, err := io.Copy(io.Discard, g.source); err != nil {
				return 0, err
			}
			return 0, io.EOF
		}
		if err := g.member.Reset(g.source); errors.Is(err, io.EOF) {
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
		g.member.Multistream(false)
		g.inside = true
	}
	n, err := g.member.Read(p)
	if errors.Is(err, io.EOF) {
		g.inside, err = false, nil
	}
	return n, err
}
