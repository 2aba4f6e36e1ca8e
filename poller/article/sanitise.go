package article

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"
)

var baseElement = cascadia.MustCompile("base[href]")

// baseOf returns what the page's links are relative to. It has no credentials
// or query, as those may be the feed's secrets.
func baseOf(doc *html.Node, address string) *url.URL {
	base, err := url.Parse(address)
	if err != nil {
		base = &url.URL{}
	}
	base = &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path, RawPath: base.RawPath}
	if n := baseElement.MatchFirst(doc); n != nil {
		if declared, err := base.Parse(attr(n, "href")); err == nil && len(attr(n, "href")) <= maxBase {
			return declared
		}
	}
	return base
}

func makeAbsolute(root *html.Node, base *url.URL) error {
	room := maxArticle // a long base would be copied into each link
	absolute := func(ref string) string {
		if room < 0 {
			return ""
		}
		to, err := base.Parse(strings.TrimSpace(ref))
		if err != nil {
			return ""
		}
		address := strings.ReplaceAll(to.String(), " ", "%20")
		room -= len(address)
		return address
	}
	for n := range root.Descendants() {
		for i, a := range n.Attr {
			switch {
			case strings.HasPrefix(a.Val, "data:"), a.Val == "":
			case a.Key == "href", a.Key == "src", a.Key == "poster", a.Key == "cite":
				n.Attr[i].Val = absolute(a.Val)
			case a.Key == "srcset":
				var set []string
				for _, c := range splitSrcset(a.Val) {
					set = append(set, strings.TrimSpace(absolute(c.address)+" "+c.size))
				}
				n.Attr[i].Val = strings.Join(set, ", ")
			}
		}
	}
	if room < 0 {
		return errLongArticle
	}
	return nil
}

var policy = func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowURLSchemes("http", "https", "mailto")
	p.AllowDataURIImages()
	p.AllowElements("p", "div", "section", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "q", "cite",
		"b", "strong", "i", "em", "u", "s", "del", "ins", "mark", "small", "sub", "sup", "abbr", "ruby", "rt", "rp",
		"pre", "code", "kbd", "samp", "var", "figure", "figcaption", "details", "summary")
	p.AllowLists()
	p.AllowTables()
	p.AllowAttrs("dir").Matching(bluemonday.Direction).Globally()
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("class").Matching(regexp.MustCompile(`^language-[\w+#-]+$`)).OnElements("code")
	p.AllowAttrs("href").OnElements("a")
	p.AllowAttrs("alt", "title").OnElements("img")
	p.AllowAttrs("width", "height").Matching(bluemonday.Integer).OnElements("img", "video", "iframe")
	// The library checks the scheme of src and href only.
	p.AllowAttrs("srcset").Matching(regexp.MustCompile(`^(https?://\S+( [\d.]+[wx])?(, |$))+$`)).OnElements("img")
	web := regexp.MustCompile(`^https?://`)
	p.AllowAttrs("poster").Matching(web).OnElements("video")
	p.AllowAttrs("src").OnElements("img")
	p.AllowAttrs("src").Matching(web).OnElements("video", "audio", "source")
	p.AllowAttrs("controls").OnElements("video", "audio")
	p.AllowAttrs("src").Matching(videoPlayer).OnElements("iframe")
	p.SkipElementsContent("svg", "button", "select", "textarea", "template")
	return p
}()

// videoPlayer matches the frames that feed readers commonly show.
var videoPlayer = regexp.MustCompile(`^https://(www\.youtube(-nocookie)?\.com/embed|player\.vimeo\.com/video|www\.dailymotion\.com/embed)/`)

func sanitise(root *html.Node) string {
	removeAll(root, func(n *html.Node) bool { return n.Data == "iframe" && !videoPlayer.MatchString(attr(n, "src")) })
	var text strings.Builder
	for n := range root.ChildNodes() {
		_ = html.Render(&text, n) // it fails only for a void element with children, and what came before still serves
	}
	return strings.TrimSpace(policy.Sanitize(text.String()))
}
