package upstream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"feedweir/store/feeds"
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

// maxZstdWindow is twice what RFC 9659 lets a server use, and the most that brotli's format allows.
const maxZstdWindow = 16 << 20

// stray is what PHP often lets slip out ahead of its compressed output.
const stray = " \t\r\n"

// gzipHeadSize is how far into a body the start of gzip is looked for.
const gzipHeadSize = 512

func isGzip(head []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(head, stray), []byte("\x1f\x8b"))
}

// labelledCoding returns the outermost coding in Content-Encoding, unless that
// is gzip or unknown. Servers also put "none", "utf-8" and the like there.
func labelledCoding(header http.Header) coding {
	labels := strings.Split(strings.Join(header.Values("Content-Encoding"), ","), ",")
	switch c := coding(strings.ToLower(strings.TrimSpace(labels[len(labels)-1]))); c {
	case brotliCoding, zstdCoding, deflateCoding:
		return c
	default:
		return identity
	}
}

// decode writes what source decodes to.
func (c coding) decode(to io.Writer, source io.Reader) error {
	switch c {
	case gzipCoding:
		return decodeGzip(to, bufio.NewReader(source))
	case zstdCoding:
		return decodeZstd(to, source)
	case brotliCoding:
		source = brotli.NewReader(source)
	case deflateCoding:
		// The name means zlib's framing, but some servers leave that out.
		buffered := bufio.NewReader(source)
		if head, _ := buffered.Peek(2); len(head) < 2 || head[0]&0x0f != 8 || (int(head[0])<<8|int(head[1]))%31 != 0 {
			source = flate.NewReader(buffered)
			break
		}
		framed, err := zlib.NewReader(buffered)
		if err != nil {
			return err
		}
		source = framed
	}
	_, err := io.Copy(to, source)
	return err
}

func decodeZstd(to io.Writer, source io.Reader) error {
	plain, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
	if err != nil {
		return err
	}
	defer plain.Close()
	_, err = io.Copy(to, plain)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fail(feeds.CauseTooLarge, "the body's zstd data needs a window of more than %s", byteSize(maxZstdWindow))
	}
	return err
}

// decodeGzip is as forgiving as curl, where gzip.Reader is not: page caches append
// comments to a body that is compressed already, and PHP may exit before the checksum.
func decodeGzip(to io.Writer, source *bufio.Reader) error {
	var header gzip.Reader
	plain := flate.NewReader(source)
	for head, _ := source.Peek(gzipHeadSize); isGzip(head); head, _ = source.Peek(gzipHeadSize) {
		_, _ = source.Discard(len(head) - len(bytes.TrimLeft(head, stray))) // they were peeked, so it cannot fail
		if err := header.Reset(source); err != nil {
			return err
		}
		sum := crc32.NewIEEE()
		_ = plain.(flate.Resetter).Reset(source, nil) // it cannot fail
		if _, err := io.Copy(io.MultiWriter(to, sum), plain); err != nil {
			return err
		}
		var trailer struct{ Sum, Size uint32 }
		if binary.Read(source, binary.LittleEndian, &trailer) == nil && trailer.Sum != sum.Sum32() {
			return gzip.ErrChecksum
		}
	}
	return nil
}
