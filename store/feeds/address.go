package feeds

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// MaxURLLength is the longest feed address accepted, in bytes.
const MaxURLLength = 4096

// ErrBadAddress is wrapped by every error of ParseAddress.
var ErrBadAddress = errors.New("not a usable feed URL")

var errTooLong = fmt.Errorf("it is longer than %d bytes", MaxURLLength)

// An Address is where a feed lives, with any credentials typed into it.
type Address struct {
	// URL has a normalised scheme, host and port, the path and query as typed,
	// and neither credentials nor fragment.
	URL                string
	Username, Password string
}

var (
	// Front servers merge slashes, so fewer than two may follow a scheme. A third begins the path.
	webScheme  = regexp.MustCompile(`(?i)^(?:(?:feed|itpc|pcast|podcast):/*)?(https?):/{0,2}`)
	feedScheme = regexp.MustCompile(`(?i)^(?:feeds?|itpc|pcast|podcast)://?|^feed:|^//`)
	anyScheme  = regexp.MustCompile(`(?i)^([a-z][a-z0-9+-]{0,15}):(?:/|[^0-9@/][^@/]*(?:/|$))`)
	// mailScheme would otherwise read as a user name.
	mailScheme = regexp.MustCompile(`(?i)^(?:mailto|xmpp|acct|sips?|news|tel):|^[^:/?@]+@[^:/?@]+$`)
	hostName   = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_-]{0,62})(\.[a-z0-9_-]{1,63})*$`)
	escape     = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)
)

// ParseAddress reads a feed's address as people and programs write it. With no
// scheme, or with feed: alone, it means https. Errors never quote the address,
// which may hold a secret.
func ParseAddress(typed string) (Address, error) {
	address, err := parseAddress(strings.TrimSpace(typed))
	if err != nil {
		return Address{}, fmt.Errorf("%w: %w", ErrBadAddress, err)
	}
	return address, nil
}

func parseAddress(typed string) (Address, error) {
	if len(typed) > MaxURLLength {
		return Address{}, errTooLong
	}
	if strings.ContainsFunc(typed, unicode.IsControl) {
		return Address{}, errors.New("it holds a control character")
	}
	typed, _, _ = strings.Cut(typed, "#")
	scheme, rest, err := cutScheme(typed)
	if err != nil {
		return Address{}, err
	}
	authority, target := rest, ""
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		authority, target = rest[:i], rest[i:]
	}
	var address Address
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		username, password, _ := strings.Cut(authority[:at], ":")
		address.Username, address.Password = unescapeIfValid(username), unescapeIfValid(password)
		authority = authority[at+1:]
	}
	host, err := normalHost(scheme, unescapeIfValid(authority))
	if err != nil {
		return Address{}, err
	}
	if host.bare && !webScheme.MatchString(typed) {
		return Address{}, errors.New("it has neither a scheme nor a domain; write it like https://example.com/feed.xml")
	}
	address.URL = scheme + "://" + host.name + escapeTarget(target)
	if len(address.URL) > MaxURLLength {
		return Address{}, errTooLong
	}
	return address, nil
}

func cutScheme(typed string) (scheme, rest string, err error) {
	if m := webScheme.FindStringSubmatch(typed); m != nil {
		return strings.ToLower(m[1]), typed[len(m[0]):], nil
	}
	if prefix := feedScheme.FindString(typed); prefix != "" {
		return "https", typed[len(prefix):], nil
	}
	if mailScheme.MatchString(typed) {
		return "", "", errors.New("it is an address for mail or messages, not one on the web")
	}
	if anyScheme.MatchString(typed) {
		return "", "", errors.New("its scheme is neither http nor https")
	}
	return "https", typed, nil
}

type parsedHost struct {
	name string // with its port, unless that is the default
	bare bool   // a single word, such as an intranet name or a typing slip
}

func normalHost(scheme, authority string) (parsedHost, error) {
	name, port, err := net.SplitHostPort(authority)
	if err != nil {
		name, port = strings.TrimSuffix(strings.TrimPrefix(authority, "["), "]"), ""
	}
	if name == "" {
		return parsedHost{}, errors.New("it names no host")
	}
	name, err = normalHostName(name)
	if err != nil {
		return parsedHost{}, err
	}
	if port == "" {
		return parsedHost{name: name, bare: !strings.ContainsAny(name, ".:") && name != "localhost"}, nil
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return parsedHost{}, errors.New("its port is not a number from 1 to 65535")
	}
	if (scheme == "http" && number != 80) || (scheme == "https" && number != 443) {
		name += ":" + strconv.FormatUint(number, 10)
	}
	return parsedHost{name: name}, nil
}

func normalHostName(name string) (string, error) {
	if ip, err := netip.ParseAddr(name); err == nil && ip.Zone() == "" {
		if ip.Is6() {
			return "[" + ip.String() + "]", nil
		}
		return ip.String(), nil
	}
	// Real hosts break the strict rules with underscores and double hyphens.
	profile := idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	ascii, err := profile.ToASCII(name)
	ascii = strings.TrimSuffix(ascii, ".")
	if err != nil || !utf8.ValidString(name) || len(ascii) > 253 || !hostName.MatchString(ascii) {
		return "", errors.New("its host is not a valid name or IP address")
	}
	return ascii, nil
}

func unescapeIfValid(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// escapeTarget escapes only what cannot stand in a request line.
func escapeTarget(target string) string {
	var b strings.Builder
	if !strings.HasPrefix(target, "/") {
		b.WriteByte('/')
	}
	inPath := true
	for i := range len(target) {
		c := target[i]
		inPath = inPath && c != '?'
		strayPercent := c == '%' && !escape.MatchString(target[i:min(i+3, len(target))])
		// net/url re-encodes a whole path, its escapes too, over one of these.
		oddInPath := inPath && (strayPercent || strings.IndexByte("\"<>\\^`{|}", c) >= 0)
		if c <= ' ' || c >= 0x7f || oddInPath {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

const (
	keptFormerAddresses = 8
	keptNamedAddresses  = 16
)

// Move makes a feed poll another address. The one that it was enrolled at still finds it.
func (f *Feed) Move(to Address) {
	former := slices.Clone(f.Former)
	if len(former) == keptFormerAddresses {
		former = slices.Delete(former, 1, 2) // the first is the one that readers have
	}
	f.Former, f.URL = slices.Concat(former, []string{f.URL}), to.URL
}

// Rename is Move to an address that the operator vouches for, which therefore finds the feed.
func Rename(f *Feed, to Address) {
	if to.URL != f.URL {
		f.Move(to)
	}
	if !slices.Contains(f.Named, to.URL) {
		f.Named = slices.Concat(f.Named[max(0, len(f.Named)+1-keptNamedAddresses):], []string{to.URL})
	}
}
