package proxy

import (
	"net/http"
	"testing"
)

func TestOnlyNamedOriginsMayReadFromAPage(t *testing.T) {
	const named = "HTTPS://App.example:443/, http://localhost:3000"
	for _, c := range []struct{ flag, origin, allowed, vary string }{
		{"", "https://app.example", "", "Accept-Encoding"},
		{"*", "https://app.example", "*", "Accept-Encoding"},
		{named, "https://app.example", "https://app.example", "Accept-Encoding, Origin"},
		{named, "https://app.example.evil", "", "Accept-Encoding, Origin"},
	} {
		r := newRig(t, Config{CORS: c.flag})
		path := "/f/" + r.enrol(feedAddress, atom(1, 1))
		for _, target := range []string{path, "/f/unknown"} {
			want(t, c.flag+" lets "+c.origin, r.get(target, "Origin", c.origin).Header().Get("Access-Control-Allow-Origin"), c.allowed)
		}
		want(t, "Vary", r.get(path).Header().Get("Vary"), c.vary)
		preflight := r.do(http.MethodOptions, path, "Origin", c.origin, "Access-Control-Request-Headers", "if-none-match")
		want(t, "the preflight passes", preflight.Code == http.StatusNoContent, c.allowed != "")
	}
	for _, bad := range []string{"", "app.example", "https://app.example/page", "https://*.example", "https://me@app.example"} {
		want(t, bad+" is refused", CheckOrigin(bad) != nil, true)
	}
}
