package proxy

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A coding is a content coding. Of two that a reader likes as well, the later is used.
type coding uint8

const (
	identity coding = iota
	codingGzip
	codingBrotli
	codingZstd
	codings
)

func (c coding) String() string { return [codings]string{"identity", "gzip", "br", "zstd"}[c] }

// negotiate picks a coding from the values of Accept-Encoding.
func negotiate(accepted []string) coding {
	if len(accepted) == 1 && accepted[0] == "gzip" {
		return codingGzip
	}
	weights := weigh(accepted)
	best := identity
	for c := range codings {
		if weights[c] > 0 && weights[c] >= weights[best] {
			best = c
		}
	}
	return best
}

// weigh returns how well a reader likes each coding.
func weigh(accepted []string) [codings]float64 {
	var weights [codings]float64
	var named [codings]bool
	wildcard := 0.0
	for _, list := range accepted {
		for item := range strings.SplitSeq(list, ",") {
			name, weight := weighted(item)
			if name == "*" {
				wildcard = weight
			}
			for c := range codings {
				if strings.EqualFold(name, c.String()) || (c == codingGzip && strings.EqualFold(name, "x-gzip")) {
					weights[c] = weight
					named[c] = true
				}
			}
		}
	}
	if !named[codingGzip] {
		weights[codingGzip] = wildcard // whoever says "anything" surely knows gzip
	}
	return weights
}

// weighted splits a list item such as "br;q=0.5".
func weighted(item string) (name string, weight float64) {
	name, parameter, _ := strings.Cut(item, ";")
	weight = 1
	if key, value, _ := strings.Cut(parameter, "="); strings.EqualFold(strings.TrimSpace(key), "q") {
		weight, _ = strconv.ParseFloat(strings.TrimSpace(value), 64)
	}
	return strings.TrimSpace(name), weight
}

// compressesQuickly reports whether the body gets a faster level; with gzip, a third of the time for a tenth more bytes.
// A reader waits while it is compressed, and only a window is sent often enough to repay much of that.
func (b *body) compressesQuickly() bool {
	const large, huge = 256 << 10, 4 << 20
	return len(b.bytes) > huge || (len(b.bytes) > large && !b.window)
}

func gzipLevel(quick bool) int {
	if quick {
		return 3
	}
	return 7
}

// encode compresses a body.
func (c coding) encode(plain []byte, quick bool) ([]byte, error) {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch c {
	case codingGzip:
		w, err = gzip.NewWriterLevel(&out, gzipLevel(quick))
	case codingBrotli:
		options := brotli.WriterOptions{Quality: 5, LGWin: 19}
		if quick {
			options.Quality = 1
		}
		w = brotli.NewWriterOptions(&out, options)
	default:
		w, err = zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true))
	}
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return bytes.Clone(out.Bytes()), err // without the buffer's slack, which the cache would not count
}
