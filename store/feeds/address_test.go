package feeds

import (
	"errors"
	"net/url"
	"strings"
	"testing"
)

func TestParseAddress(t *testing.T) {
	for typed, want := range map[string]Address{
		"https://example.com/rss?b=2&a=1&&c=%7e+": {URL: "https://example.com/rss?b=2&a=1&&c=%7e+"},
		" HTTP://Example.COM:80/Feed#top\n":       {URL: "http://example.com/Feed"},
		"https:/example.com:443":                  {URL: "https://example.com/"},
		"example.com:8443?feed":                   {URL: "https://example.com:8443/?feed"},
		"feed://example.com/a":                    {URL: "https://example.com/a"},
		"feed:http://example.com/a":               {URL: "http://example.com/a"},
		"https://bücher.example/für alle?q=ü":     {URL: "https://xn--bcher-kva.example/f%C3%BCr%20alle?q=%C3%BC"},
		"http://[0:0::1]:8080/100%":               {URL: "http://[::1]:8080/100%25"},
		"http://intranet/a//b":                    {URL: "http://intranet/a//b"},
		"https://ann:p%40ss@example.com/a@b":      {URL: "https://example.com/a@b", Username: "ann", Password: "p@ss"},
	} {
		if got, err := ParseAddress(typed); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", typed, got, err, want)
		}
	}
}

func TestParseAddressNamesTheCause(t *testing.T) {
	for typed, cause := range map[string]string{
		"":                           "no host",
		"secret":                     "neither a scheme nor a domain",
		"ftp://example.com/secret":   "neither http nor https",
		"javascript:alert('secret')": "neither http nor https",
		"mailto:secret@e.example":    "for mail",
		"secret@e.example":           "for mail",
		"https://exa mple.com/":      "not a valid name",
		"https://\xbc/":              "not a valid name",
		"https://example.com:0/":     "port",
		"https://example.com/\r\nx":  "control character",
		"https://example.com/" + strings.Repeat("a", MaxURLLength): "longer than 4096",
	} {
		_, err := ParseAddress(typed)
		if !errors.Is(err, ErrBadAddress) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.40q: got %v, want an error about %q that quotes nothing", typed, err, cause)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for _, seed := range []string{"https://a:b@bücher.example:443/x y?q=%zz#f", "feed:https:/[::1]/", "example.com", "//\xbc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		address, err := ParseAddress(typed)
		if err != nil {
			return
		}
		parsed, err := url.Parse(address.URL)
		if err != nil || parsed.User != nil || parsed.Host != hostOfNormal(address.URL) {
			t.Fatalf("%q became %q, which net/url reads as %v, %v", typed, address.URL, parsed, err)
		}
		if again, err := ParseAddress(address.URL); err != nil || again.URL != address.URL {
			t.Fatalf("%q became %q, and then %q, %v", typed, address.URL, again.URL, err)
		}
	})
}
