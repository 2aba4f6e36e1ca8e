package document

import (
	"bytes"
	"net/url"
	"strings"

	"feedweir/store/document/internal/markup"
)

// A base makes references absolute. It does so by putting text before them, where
// url.ResolveReference would also respell the rest. The zero base leaves them alone.
type base struct {
	scheme, origin, path, query string // each with its punctuation
	declared                    bool   // by xml:base
}

// sourceBase drops the query, which may hold a token that readers must not see.
func sourceBase(address string) base {
	b := parseBase(address)
	b.query = ""
	return b
}

// escapeURL leaves only "&" to be escaped, wherever the address is written.
// Tabs and line breaks stay, as browsers drop them.
func escapeURL(address string) string {
	var out strings.Builder
	for _, r := range address {
		if !markup.IsChar(r) || strings.ContainsRune(`"'<> ]\`, r) {
			out.WriteString(url.PathEscape(string(r)))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func parseBase(address string) base {
	u, err := url.Parse(address)
	if err != nil || u.Scheme == "" || u.Host == "" || len(address) > maxURL || markup.Escape(u.Host) != u.Host {
		return base{}
	}
	u = u.ResolveReference(u) // removes dot segments
	b := base{scheme: u.Scheme + ":", origin: u.Scheme + "://" + u.Host, path: escapeURL(u.EscapedPath())}
	if b.path == "" {
		b.path = "/"
	}
	if u.RawQuery != "" {
		b.query = "?" + escapeURL(u.RawQuery)
	}
	return b
}

// within returns the base inside an element whose xml:base is ref.
func (b base) within(ref []byte) base {
	ref = bytes.Trim(ref, markup.Space)
	if len(ref) == 0 {
		return b
	}
	inner := parseBase(b.absolute(string(ref)))
	if inner.origin == "" {
		return b
	}
	inner.declared = true
	return inner
}

func (b base) absolute(ref string) string {
	prefix, drop := b.resolve([]byte(ref))
	return prefix + ref[drop:]
}

// resolve says that ref stands for prefix + ref[drop:]. The prefix is empty if
// ref needs no edit.
func (b base) resolve(ref []byte) (prefix string, drop int) {
	switch {
	case b.origin == "", hasScheme(ref), len(ref) == 0 && !b.declared:
		return "", 0
	case len(ref) == 0, ref[0] == '#':
		return b.origin + b.path + b.query, 0
	case ref[0] == '?':
		return b.origin + b.path, 0
	case bytes.HasPrefix(ref, []byte("//")):
		return b.scheme, 0
	case ref[0] == '/':
		return b.origin, 0
	}
	dir := b.path[:strings.LastIndexByte(b.path, '/')+1]
	for {
		segment := ref[drop:]
		if end := bytes.IndexAny(segment, "/?#"); end >= 0 {
			segment = segment[:end]
		}
		if string(segment) == ".." {
			dir = dir[:max(1, strings.LastIndexByte(dir[:len(dir)-1], '/')+1)]
		} else if string(segment) != "." {
			return b.origin + dir, drop
		}
		drop += len(segment)
		if drop < len(ref) && ref[drop] == '/' {
			drop++
		}
	}
}

func hasScheme(ref []byte) bool {
	for i, c := range ref {
		switch {
		case 'a' <= c|0x20 && c|0x20 <= 'z':
		case i > 0 && ('0' <= c && c <= '9' || c == '+' || c == '-' || c == '.'):
		default:
			return c == ':' && i > 0
		}
	}
	return false
}

// reportedURL returns an address for a Document's fields.
func reportedURL(address string) string {
	address = strings.TrimSpace(address)
	if len(address) > maxURL {
		return ""
	}
	return address
}
