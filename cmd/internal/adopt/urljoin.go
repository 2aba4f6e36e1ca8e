package adopt

import (
	"fmt"
	"path"
	"regexp"
	"strings"
)

// These functions spell URLs as Python's urllib does, since gPodder compares the
// results as strings. Go's net/url escapes more, and keeps doubled slashes.

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)
	// urlParts matches any reference: its origin, path, and query with fragment.
	urlParts = regexp.MustCompile(`(?s)^((?:https?://[^/?#]*)?)([^?#]*)(.*)$`)
)

func splitURL(address string) (origin, file, rest string) {
	parts := urlParts.FindStringSubmatch(address)
	return parts[1], parts[2], parts[3]
}

// urljoin resolves a reference against an http or https URL.
func urljoin(base, reference string) string {
	origin, basePath, _ := splitURL(base)
	_, file, rest := splitURL(reference)
	switch {
	case hasScheme.MatchString(reference):
		return reference
	case strings.HasPrefix(reference, "//"):
		return hasScheme.FindString(base) + reference
	case strings.HasPrefix(reference, "#"):
		base, _, _ = strings.Cut(base, "#")
		return base + reference
	case file == "":
		return origin + basePath + rest
	case file[0] == '/':
		return origin + reference
	}
	dir, _ := path.Split(basePath)
	joined := path.Join("/", dir, file)
	if strings.HasSuffix(file, "/") && joined != "/" {
		joined += "/"
	}
	return origin + joined + rest
}

// unjoin returns a reference that urljoin resolves to target.
func unjoin(base, target string) string {
	origin, basePath, _ := splitURL(base)
	address, _, _ := strings.Cut(base, "#")
	if rest, ok := strings.CutPrefix(target, address+"#"); ok {
		return "#" + rest
	}
	if rest, ok := strings.CutPrefix(target, origin+basePath+"?"); ok {
		return "?" + rest
	}
	// The folders that "../" can reach end at the publisher's host, if the base holds its URL.
	levels := 1
	if _, wrapped, ok := strings.Cut(basePath, "://"); ok {
		levels = max(1, strings.Count(wrapped, "/"))
	}
	for level := range levels {
		up := "./" + strings.Repeat("../", level)
		if rest, ok := strings.CutPrefix(target, urljoin(base, up)); ok {
			return up + rest
		}
	}
	if rest, ok := strings.CutPrefix(target, origin+"/"); ok {
		return "/" + rest
	}
	return target
}

// quote escapes all but the unreserved characters and those in safe.
func quote(s, safe string) string {
	var quoted strings.Builder
	for _, c := range []byte(s) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("_.-~"+safe, c) >= 0 {
			quoted.WriteByte(c)
		} else {
			fmt.Fprintf(&quoted, "%%%02X", c)
		}
	}
	return quoted.String()
}
