package adopt

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestAFeedStaysIfItsPostsCouldComeAgain(t *testing.T) {
	const base = "http://a.example/feeds/all"
	rss := func(item string) document {
		return parseDocument([]byte(`<rss version="2.0"><channel><item><title>A</title>`+item+`</item></channel></rss>`), base)
	}
	redirected := &rss2email{sent: map[string]map[string]struct{}{"": {"http://cdn.example/t3_1": {}}}}
	for name, c := range map[string]struct {
		reader          reader
		direct, through string
		stays           bool
	}{
		"a relative link, with a guid":     {new(newsboat), `<guid>1</guid><link>/1</link>`, `<guid>1</guid><link>http://a.example/1</link>`, false},
		"a relative link alone":            {new(newsboat), `<link>/1</link>`, `<link>http://a.example/1</link>`, true},
		"a link that the reader resolves":  {new(gPodder), `<link>/1</link>`, `<link>http://a.example/1</link>`, false},
		"ill formed, with a guid":          {new(miniflux), "<guid>1</guid>\x06", `<guid>1</guid>`, false},
		"ill formed, without":              {new(miniflux), "<link>http://a.example/1</link>\x06", `<link>http://a.example/1</link>`, true},
		"a picture that leads alike":       {new(rss2email), `<description>&lt;img src="/p"></description>`, `<description>&lt;img src="http://a.example/p"></description>`, false},
		"a picture that leads elsewhere":   {new(rss2email), `<description>&lt;img src="p"></description>`, `<description>&lt;img src="http://a.example/1/p"></description>`, true},
		"a relative guid":                  {new(rss2email), `<guid>t3_1</guid>`, `<guid>t3_1</guid>`, false},
		"a relative guid after a redirect": {redirected, `<guid>t3_1</guid>`, `<guid>t3_1</guid>`, true},
		"a link beside a guid, in sfeed":   {new(sfeed), `<guid isPermaLink="false">1</guid>`, `<guid isPermaLink="false">1</guid><link>http://a.example/</link>`, true},
	} {
		t.Run(name, func(t *testing.T) {
			if _, isSfeed := c.reader.(*sfeed); isSfeed && os.Getenv("CI") == "" {
				if _, err := exec.LookPath("sfeed"); err != nil {
					t.Skip(err)
				}
			}
			err := c.reader.checkPosts(t.Context(), feed{url: base}, rss(c.direct), rss(c.through))
			if stays := err != nil; stays != c.stays || (stays && !strings.Contains(err.Error(), "could come again")) {
				t.Errorf("got %v", err)
			}
		})
	}
}
