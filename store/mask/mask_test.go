package mask

import "testing"

func TestURL(t *testing.T) {
	for address, want := range map[string]string{
		"": "",
		"https://a.example/2024/some-long-title-with-words/index.xml": "https://a.example/2024/some-long-title-with-words/index.xml",
		"https://feeds.example/GiantRobotsSmashingIntoThings":         "https://feeds.example/GiantRobotsSmashingIntoThings",
		"https://a1b2c3d4e5f6g7h8i9.example/@ann.rss?feed=rss2&atom":  "https://a1b2c3d4e5f6g7h8i9.example/@ann.rss?feed=rss2&atom",
		"https://a.example/rss?token=abc&tag=go;x=1":                  "https://a.example/rss?token=***&tag=go;x=***",
		"https://a.example/rss?c2VjcmV0==":                            "https://a.example/rss?***",
		"https://a.example/rss?q=https://b.example/?key=abc":          "https://a.example/rss?q=***",
		"https://a.example/private/9f8e7d6c5b4a39281706/rss":          "https://a.example/private/***/rss",
		"https://a.example/123e4567-e89b-12d3-a456-426614174000.rss":  "https://a.example/***.rss",
		"https://a.example/xKfPqWzRtYbNmLsDgHjC":                      "https://a.example/***",
		"socks5://ann:p@ss@127.0.0.1:1080":                            "socks5://***@127.0.0.1:1080",
	} {
		if got := URL(address); got != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
	}
}

func TestSecretsElsewhere(t *testing.T) {
	const address = "https://a.example/rss?key=letmein&n=1"
	if got := Text("Why? See " + address + " now"); got != "Why? See https://a.example/rss?key=***&n=*** now" {
		t.Errorf("got %s", got)
	}
	if !Repeats("https://a.example/post/1/letmein", address) || Repeats("https://a.example/post/1", address) {
		t.Error("Repeats must find the key, and only that")
	}
}
