package upstream

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/polling/hosts"
)

func noon() time.Time { return time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC) }

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, "1.5": 2 * time.Second, "60, 60": time.Minute,
		"99999999999999999999999":        48 * time.Hour,
		"Mon, 02 Mar 2026 13:00:00 GMT":  time.Hour,
		"Monday, 02-Mar-26 13:00:00 GMT": time.Hour,
		"Mon Mar  2 13:00:00 2026":       time.Hour,
		"Mon, 2 Mar 2026 15:00:00 +0200": time.Hour,
		"2026-03-02T13:00:00Z":           time.Hour,
		"Fri, 31 Dec 9999 23:59:59 GMT":  48 * time.Hour,
		"Mon, 02 Mar 2026 11:00:00 GMT":  0,
		"":                               0, "0": 0, "-5": 0, "soon": 0,
	} {
		header := headerOf("Retry-After", value)
		if got := hostPause(503, header, noon()); got != want {
			t.Errorf("503 with %q pauses for %v, want %v", value, got, want)
		}
		if want == 0 {
			want = 10 * time.Minute
		}
		if got := hostPause(429, header, noon()); got != want {
			t.Errorf("429 with %q pauses for %v, want %v", value, got, want)
		}
	}
}

func TestFreshness(t *testing.T) {
	const control, inAnHour = "Cache-Control", "Mon, 02 Mar 2026 13:00:00 GMT"
	for _, c := range []struct {
		header  []string
		seconds int64
		stated  bool
	}{
		{nil, 0, false},
		{[]string{control, "public, s-maxage=60", "Age", "5"}, 0, false},
		{[]string{control, "max-age=soon"}, 0, false},
		{[]string{control, "public", control, `MAX-AGE="60"`}, 60, true},
		{[]string{control, "private; max-age=60"}, 60, true},
		{[]string{control, `no-cache="a, max-age=1", max-age=60, max-age=5`}, 60, true},
		{[]string{control, "max-age=60", "Age", "45"}, 15, true},
		{[]string{control, "max-age=60", "Age", "600"}, 0, true},
		{[]string{control, "max-age=60, no-cache"}, 0, true},
		{[]string{control, "no-store", "Expires", inAnHour}, 0, true},
		{[]string{control, "max-age=60", "Expires", inAnHour}, 60, true},
		{[]string{control, "max-age=99999999999999999999"}, 1 << 31, true},
		{[]string{"Expires", inAnHour}, 3600, true},
		{[]string{"Expires", inAnHour, "Date", "Mon, 02 Mar 2026 12:50:00 GMT", "Age", "100"}, 500, true},
		{[]string{"Expires", "-1"}, 0, true},
	} {
		if got, stated := freshness(headerOf(c.header...), noon()); got != time.Duration(c.seconds)*time.Second || stated != c.stated {
			t.Errorf("%q: fresh for %v (%v), want %d s (%v)", c.header, got, stated, c.seconds, c.stated)
		}
	}
}

func FuzzTimingHeaders(f *testing.F) {
	f.Add(`no-cache="a\"", max-age=60`, "Mon, 02 Mar 2026 13:00:00 GMT", "Mon, 2 Mar 0001 15:00:00 +0200", "1.5")
	f.Fuzz(func(t *testing.T, control, until, date, age string) {
		header := headerOf("Cache-Control", control, "Expires", until, "Retry-After", until, "Date", date, "Age", age)
		if fresh, stated := freshness(header, noon()); fresh < 0 || fresh > maxSeconds*time.Second || fresh > 0 && !stated {
			t.Errorf("fresh for %v (%v)", fresh, stated)
		}
		if wait := hostPause(429, header, noon()); wait <= 0 || wait > hosts.MaxPause {
			t.Errorf("429 pauses for %v", wait)
		}
	})
}

func feedURL() *url.URL {
	return &url.URL{Scheme: "https", Host: "a.test", Path: "/dir/feed", RawQuery: "token=" + secret}
}

func TestWebSubLinks(t *testing.T) {
	for lines, want := range map[string]string{ // the hubs, then | and self
		`<https://h.test/>; rel="hub", <HTTPS://A.test/%7ex>; rel=self`: "https://h.test/|HTTPS://A.test/%7ex",
		"</one>; rel=hub\n<two>;REL=HUB\n</one>; rel=hub":               "https://a.test/one https://a.test/dir/two|",
		`<//b.test/x>; rel="self hub"`:                                  "https://b.test/x|https://b.test/x",
		`</a,b;c>; title="x, <y>; rel=self \" z"; rel='hub'`:            "https://a.test/a,b;c|",
		`</1>; rel=self, </2>; rel=self`:                                "|https://a.test/1",
		`</1>; rel=next; rel=hub, </2>; rel=hubs, </3>`:                 "|",
		`</1>; rel=hub; anchor="/other"`:                                "|",
		`<javascript:x>; rel=hub, <ftp://h.test>; rel=self, </open`:     "|",
		`<//h.test::>; rel="hub self"`:                                  "|",
		`<>; rel="hub self", <#top>; rel=self`:                          "|",
	} {
		hubs, self := webSubLinks(feedURL(), strings.Split(lines, "\n"))
		if got := strings.Join(hubs, " ") + "|" + self; got != want {
			t.Errorf("%s gives %s, want %s", lines, got, want)
		}
	}
}

func FuzzWebSubLinks(f *testing.F) {
	f.Add(`<https://h.test/>; rel="hub", <x>; title="a\",b"; rel=self`)
	f.Fuzz(func(t *testing.T, line string) {
		hubs, self := webSubLinks(feedURL(), []string{line})
		if len(hubs) > maxLinks || slices.Contains(hubs, "") {
			t.Errorf("hubs = %q", hubs)
		}
		for _, link := range append(hubs, self) {
			if parsed, err := url.Parse(link); link != "" && (err != nil || !isWeb(parsed)) {
				t.Errorf("%q is no absolute web URL", link)
			}
			if strings.Contains(link, secret) && !strings.Contains(line, secret) {
				t.Errorf("%q has our query", link)
			}
		}
	})
}

func FuzzRedirectTarget(f *testing.F) {
	f.Add("//ann:pw@bücher.test:443/100% x?a=%#b")
	f.Fuzz(func(t *testing.T, location string) {
		target, ok := redirectTarget(feedURL().String(), location)
		if !ok {
			return
		}
		parsed, err := url.Parse(target)
		if err != nil || !isWeb(parsed) || parsed.User != nil {
			t.Fatalf("%q is no web URL without credentials: %v", target, err)
		}
		// What decides whether secrets follow must be where the request goes.
		if host := feeds.HostOf(target); host != parsed.Host {
			t.Errorf("%q is judged as %q but dialled as %q", target, host, parsed.Host)
		}
	})
}
