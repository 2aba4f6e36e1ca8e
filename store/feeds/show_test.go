package feeds

import "testing"

func TestAShownTitleHasNoMoreOfAnAddressThanItsHost(t *testing.T) {
	for title, want := range map[string]string{
		"Notes":                                "Notes",
		"https://www.a.example/rss?auth=TOKEN": "www.a.example",
		"a.example/rss?auth=TOKEN":             "www.a.example",
		"a.example/rss?auth=TOK…":              "www.a.example",
		"A.example/rss":                        "www.a.example",
		"News of a.example":                    "News of a.example",
		"Feed of http://me:pw@b.example/TOKEN": "Feed of b.example",
		"ftp://a.example/TOKEN":                "www.a.example",
	} {
		feed := Feed{URL: "https://www.a.example/rss?auth=TOKEN", Settings: Settings{Title: title}}
		if got := feed.ShownTitle(); got != want {
			t.Errorf("%q: got %q, want %q", title, got, want)
		}
	}
}
