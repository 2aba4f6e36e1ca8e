package cli

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	lengths "feedweir/store/duration"
)

// A duration is a flag such as 90s, 1h30m or 30d. A bare number is seconds.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := lengths.ParseOrSeconds(string(text))
	if err != nil || parsed > 36500*lengths.Day {
		return fmt.Errorf("%q is not a length of time; write it like 30s, 15m, 24h or 90d", text)
	}
	*d = duration(parsed)
	return nil
}

// A byteSize is a flag such as 64MiB or 1GB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size; write it like 512KiB or 64MiB", text)
	}
	*s = byteSize(size)
	return nil
}

// A network is a flag such as 10.0.0.0/8, or one address.
type network netip.Prefix

func (n *network) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	prefix, err := netip.ParsePrefix(typed)
	if address, addressErr := netip.ParseAddr(typed); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil {
		return fmt.Errorf("%q is not a network; write it like 192.168.1.0/24", text)
	}
	*n = network(prefix.Masked())
	return nil
}

func prefixes(networks []network) []netip.Prefix {
	all := make([]netip.Prefix, len(networks))
	for i, n := range networks {
		all[i] = netip.Prefix(n)
	}
	return all
}

// A publicURL is an absolute URL with no trailing slash, or empty.
type publicURL string

func (p *publicURL) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*p = "" // an empty flag overrides the environment
		return nil
	}
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	switch {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https"):
		return errors.New("it must be a whole URL, like https://feeds.example.com")
	case parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "":
		return errors.New("it may have a path, but no credentials, query or fragment")
	}
	*p = publicURL(parsed.Scheme + "://" + strings.ToLower(parsed.Host) + strings.TrimSuffix(path.Clean("/"+parsed.EscapedPath()), "/"))
	return nil
}

// prefix returns the path that all routes sit under, as it is sent.
func (p publicURL) prefix() string {
	_, rest, _ := strings.Cut(string(p), "://")
	if i := strings.IndexByte(rest, '/'); i >= 0 {
		return rest[i:]
	}
	return ""
}
