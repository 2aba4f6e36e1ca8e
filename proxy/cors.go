package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// origins are the sites whose pages a browser lets read our feeds.
type origins map[string]bool

const anyOrigin = "*"

// CheckOrigin reports why a text cannot stand in Config.CORS: it must be * or like https://app.example.
func CheckOrigin(text string) error {
	if normalOrigin(text) == "" {
		return fmt.Errorf("%q is not an origin: write a scheme and a host, such as https://app.example, or * for all", text)
	}
	return nil
}

// normalOrigin spells an origin as a browser sends it, or returns "" if it is none.
func normalOrigin(text string) string {
	text = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/")
	u, err := url.Parse(text)
	switch {
	case text == anyOrigin:
		return text
	case err != nil || u.Hostname() == "" || strings.Contains(text, "*") || text != u.Scheme+"://"+u.Host:
		return ""
	case u.Scheme == "https":
		return strings.TrimSuffix(text, ":443")
	default:
		return strings.TrimSuffix(text, ":80")
	}
}

func parseOrigins(list string) origins {
	all := origins{}
	for text := range strings.SplitSeq(list, ",") {
		if origin := normalOrigin(text); origin != "" {
			all[origin] = true
		}
	}
	return all
}

var (
	valueVaryOrigin = []string{"Accept-Encoding, Origin"}
	valueAnyOrigin  = []string{anyOrigin}
	valueExposed    = []string{"ETag, Link, IM"}
)

// grant sets the headers that let the asking page read the reply, and reports
// whether the request was only a browser's preflight, which it has answered.
func (o origins) grant(w http.ResponseWriter, r *http.Request) (answered bool) {
	if len(o) == 0 {
		return false
	}
	header := w.Header()
	allowed := valueAnyOrigin
	if !o[anyOrigin] {
		header["Vary"] = valueVaryOrigin
		allowed = r.Header["Origin"]
		if len(allowed) != 1 || !o[allowed[0]] {
			return false
		}
	}
	header["Access-Control-Allow-Origin"] = allowed
	header["Access-Control-Expose-Headers"] = valueExposed
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Headers", "If-None-Match, If-Modified-Since, A-IM, Authorization, Cache-Control")
	header.Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
	return true
}
