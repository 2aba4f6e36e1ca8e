package upstream

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"feedweir/store/feeds"
)

func withHeader(name, value string) feeds.Request {
	return feeds.Request{Headers: []feeds.Header{{Name: name, Value: value}}}
}

func TestBadOptionsAreNamedWithoutTheirSecrets(t *testing.T) {
	client := newClient(t, Config{})
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	for words, options := range map[string]feeds.Request{
		"the password holds":       {Password: secret + "\n"},
		"the cookie holds":         {Cookie: strings.Repeat(secret, 2000)},
		"the User-Agent holds":     {UserAgent: "a\r\nHost: b"},
		"colon":                    {Username: "ann:" + secret},
		"not both":                 {Username: "ann", Bearer: secret},
		"extra header 1":           withHeader("X-Key: "+secret, ""),
		"the header X-Key holds":   withHeader("X-Key", secret+"\x00"),
		"hOst cannot be set":       withHeader("hOst", secret),
		"Range cannot be set":      withHeader("Range", secret),
		"already has a password":   {Bearer: secret, Headers: withHeader("Authorization", secret).Headers},
		"more than 32":             {Headers: slices.Repeat(withHeader("A", "b").Headers, 33)},
		"not a URL like":           {Proxy: "ann:" + secret + "@proxy.test:3128"},
		"not http, https or socks": {Proxy: "ftp://ann:" + secret + "@proxy.test"},
		"use socks5":               {Proxy: "socks5h://proxy.test"},
		"port":                     {Proxy: "http://proxy.test:70000"},
		"after its host":           {Proxy: "http://proxy.test/" + secret},
	} {
		if err := CheckOptions(options); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("CheckOptions = %v, want …%s…", err, words)
		}
		wantFailure(t, client.Fetch(t.Context(), Request{URL: server.URL, Options: options}), feeds.CauseRefused, words)
	}
}

func TestAnExtraHeaderReplacesTheDefault(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { send(w, strings.Join(r.Header["Accept"], "|")) })
	wantBody(t, newClient(t, Config{}).Fetch(t.Context(), Request{URL: server.URL, Options: withHeader("accept", "text/xml")}), "text/xml")
}

func TestNewNamesTheFlagThatIsWrong(t *testing.T) {
	for flag, config := range map[string]Config{
		"--outbound-proxy": {Proxy: "http://ann:" + secret + "@"},
		"--fetch-timeout":  {Timeout: -1},
		"--max-feed-size":  {MaxSize: -1},
		"--contact":        {Contact: "a\nb"},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), flag) || strings.Contains(err.Error(), secret) {
			t.Errorf("New = %v, want an error that names %s", err, flag)
		}
	}
}
