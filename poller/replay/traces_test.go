package replay

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const (
	cleanFeeds = "feed,kind,start,end\na,blog,1704067200,1709251200\nb,news,1704067200,1709251200\n"
	cleanPosts = "feed,published\na,1704070800\na,1707091200\nb,1704067200\n"
)

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func readSaved(t *testing.T, feeds, posts string) ([]Trace, error) {
	t.Helper()
	dir := t.TempDir()
	save(t, dir, "feeds.csv", feeds)
	save(t, dir, "posts.csv", posts)
	return ReadTraces(dir)
}

func TestTracesAsPeopleSaveThem(t *testing.T) {
	want := []Trace{
		{Feed: "a", Kind: "blog", Enrolled: at(28 * day), End: at(60 * day), Posts: []time.Time{at(time.Hour), at(35 * day)}},
		{Feed: "b", Kind: "news", Enrolled: at(28*day + 601*time.Second), End: at(60 * day), Posts: []time.Time{at(0)}},
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	for name, vary := range map[string]func(string) string{
		"clean":      replace(),
		"BOM":        func(s string) string { return "\ufeff" + s },
		"CRLF":       replace("\n", "\r\n"),
		"CR":         replace("\n", "\r"),
		"semicolons": replace(",", ";"),
		"tabs":       replace(",", "\t"),
		"padded":     replace(",", " , "),
		"empty rows": replace("\n", "\n\n,,\n"),
		"capitals":   replace("feed", "Feed", "published", "PUBLISHED", "blog", "Blog"),
		"title":      func(s string) string { return "My \"feeds\"\n\n" + s },
		"decimals":   replace("00\n", "00.0\n"),
		"exponent":   replace("1704070800", "1.704070800E+09"),
		"RFC 3339":   replace("1704070800", "2024-01-01T02:00:00+01:00"),
		"unsorted":   replace("1704070800", "1707091200", "1707091200", "1704070800"),
		"quoted": func(s string) string {
			return `"` + replace(",", `","`, "\n", "\"\n\"")(strings.TrimSpace(s)) + `"`
		},
		"UTF-16": func(s string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		},
	} {
		if got, err := readSaved(t, vary(cleanFeeds), vary(cleanPosts)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestAMalformedTraceIsRefusedWithItsFileAndLine(t *testing.T) {
	for _, c := range []struct{ feeds, posts, want string }{
		{"", cleanPosts, "feeds.csv:1: no header"},
		{"feed,kind,start,end\n", cleanPosts, "feeds.csv:1: no feeds"},
		{cleanFeeds + "a,blog,1,9999999\n", cleanPosts, `feeds.csv:4: feed "a" is listed twice`},
		{cleanFeeds + "c,blog,9,1\n", cleanPosts, `feeds.csv:4: feed "c" must end over 28 days after`},
		{cleanFeeds + "c,blog,1\n", cleanPosts, "feeds.csv:4: the end column is empty"},
		{cleanFeeds, cleanPosts + "\nc,1704070800\n", `posts.csv:6: feed "c" is not in feeds.csv`},
		{cleanFeeds, cleanPosts + "a,1.70407E+09\n", `posts.csv:5: published is "1.70407E+09"`},
		{cleanFeeds, cleanPosts + "a,1704070800000\n", `posts.csv:5: published is "1704070800000"`},
		{cleanFeeds, cleanPosts + "a,1,704,070,800\n", "posts.csv:5: the row has 5 fields"},
		{cleanFeeds, cleanPosts + "a,5\n", "posts.csv:5: published 5 is outside"},
		{cleanFeeds, "title\n" + cleanPosts + "\"a,5\n", "posts.csv:6: extraneous or missing"},
	} {
		if _, err := readSaved(t, c.feeds, c.posts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func FuzzTracesAreReadOrRefusedWithALine(f *testing.F) {
	f.Add(cleanFeeds, cleanPosts)
	f.Fuzz(func(t *testing.T, feeds, posts string) {
		traces, err := readSaved(t, feeds, posts)
		if err != nil && !strings.Contains(err.Error(), ".csv:") {
			t.Errorf("%v names no file", err)
		}
		for _, trace := range traces {
			if !trace.End.After(trace.Enrolled) || len(after(trace.Posts, trace.End)) > 0 {
				t.Errorf("accepted %v", trace)
			}
		}
	})
}

func atom(entries ...string) string {
	return `<feed xmlns="http://www.w3.org/2005/Atom"><title>t</title><entry>` + strings.Join(entries, "</entry><entry>") + `</entry></feed>`
}

func TestReadFeed(t *testing.T) {
	path := save(t, t.TempDir(), "feed.xml", atom(
		"<id>1</id><updated>2024-01-09T00:00:00Z</updated>",
		"<id>2</id><published>2024-01-01T00:00:00Z</published><updated>2024-03-01T00:00:00Z</updated>",
		"<id>3</id><updated>2999-01-01T00:00:00Z</updated>",
		"<id>4</id>",
	))
	want := Trace{Feed: path, Kind: "file", Enrolled: at(2*day + 30*time.Minute), End: at(8*day + time.Second), Posts: []time.Time{at(0), at(8 * day)}}
	if got, err := ReadFeed(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadFeedSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"<html></html>":    "feed.xml: not a feed",
		atom("<id>1</id>"): "feed.xml: no entry has a date",
		atom("<id>1</id><updated>2024-01-09T00:00:00Z</updated>"): "feed.xml: its entries' dates span 0s",
	} {
		if _, err := ReadFeed(save(t, t.TempDir(), "feed.xml", text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheLagColumn(t *testing.T) {
	const feeds = "feed,kind,start,end,Lag\na,blog,1704067200,1709251200\nb,news,1704067200,1709251200,"
	for lag, want := range map[string]time.Duration{"": 0, "0": 0, "180": 3 * time.Minute, "90.0": 90 * time.Second} {
		if got, err := readSaved(t, feeds+" "+lag+" ", cleanPosts); err != nil || got[0].Lag != 0 || got[1].Lag != want {
			t.Errorf("%q: got %v, %v", lag, got, err)
		}
	}
	for _, lag := range []string{"-1", "3m", "NaN", "1e12"} {
		if _, err := readSaved(t, feeds+lag, cleanPosts); err == nil || !strings.Contains(err.Error(), "feeds.csv:3: lag is") {
			t.Errorf("%q: got %v", lag, err)
		}
	}
}
