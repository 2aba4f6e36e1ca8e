package article

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/text/encoding/charmap"
)

const address = "https://ann:secret@example.org/blog/post/?token=secret"

var prose = strings.Repeat("<p>The weir holds the river back, and lets it go at an even pace, so that the mill below can work all year.</p>\n", 6)

// post returns a page with the usual things around an article, which has inside in its middle.
func post(inside string) Page {
	return page(`<nav><a href="/">Home</a></nav><div class="cookie-banner"><p>We use cookies. Please consent to cookies.</p></div>` +
		`<main><article><h1>How a weir works</h1><div class="entry-content">` + prose + inside + prose + `</div></article></main>` +
		`<footer><form><input type="password"></form>All rights reserved</footer>`)
}

func page(body string) Page {
	return Page{URL: address, ContentType: "text/html", Body: []byte("<!DOCTYPE html><title>Mills</title><body>" + body)}
}

var hints = Hints{Title: "How a weir works", Summary: "<p>The weir holds the river back…</p>"}

func extract(t *testing.T, p Page, h Hints) string {
	t.Helper()
	article, err := Extract(p, h)
	must(t, err)
	return article
}

func TestAnArticleKeepsItsParts(t *testing.T) {
	const picture = `<img src="https://example.org/blog/post/a.png"`
	const blank = `data:image/gif;base64,R0lGODlhAQABAAAAACw=`
	for name, c := range map[string]struct{ written, want string }{
		"link":              {`<p>See <a href="../b?x=1&amp;y">this</a> for more on the river.</p>`, `<a href="https://example.org/blog/b?x=1&amp;y">`},
		"lazy picture":      {`<img class="lazy" src="/spacer.gif" data-src="a.png">`, picture},
		"lazy, no suffix":   {`<img src="` + blank + `" data-lazy-src="//cdn.example/1">`, `<img src="https://cdn.example/1"`},
		"lazy set":          {`<img data-srcset="s.png 1x, w_1,h_2/l.png 2x">`, `srcset="https://example.org/blog/post/s.png 1x, https://example.org/blog/post/w_1,h_2/l.png 2x"`},
		"picture element":   {`<picture><source data-srcset="a.png"><img src="` + blank + `"></picture>`, picture},
		"noscript":          {`<p><img src="/blur.png"><noscript><img src="a.png"></noscript></p>`, `<p>` + picture + `/></p>`},
		"AMP":               {`<amp-img src="a.png"></amp-img>`, picture},
		"gallery":           {`<div class="media"><a href="big.png"><img src="a.png"></a><img src="b.png"><img src="c.png"></div>`, picture},
		"captioned gallery": {`<div class="gallery"><dl><dt><a href="/1/"><img src="a.png"></a><dd>One</dl><dl><dt><img src="b.png"></dl></div>`, picture},
		"caption":           {`<div class="media"><figure><img src="a.png"><figcaption>In spring</figcaption></figure></div>`, `<figcaption>In spring</figcaption>`},
		"code": {
			"<div class=\"code-toolbar\"><pre class=\"language-go\"><code>if a &lt; b {\n\t<span class=\"comment\">// why</span>\n}</code></pre></div>",
			"<pre><code class=\"language-go\">if a &lt; b {\n\t// why\n}</code></pre>",
		},
		"table": {`<div class="scroll"><table><tr><th>Year<th>Flow<tr><td colspan="2">None</table></div>`, `<td colspan="2">None</td>`},
		"video": {`<iframe data-src="//www.youtube.com/embed/x"></iframe>`, `<iframe src="https://www.youtube.com/embed/x">`},
		"text":  {`<p>Write &lt;script&gt; for “naïve” 東京.</p>`, `Write &lt;script&gt; for “naïve” 東京.`},
	} {
		got := extract(t, post(c.written), hints)
		if !strings.Contains(got, c.want) || strings.Count(got, "mill below") != 12 {
			t.Errorf("%s: want %s in %s", name, c.want, strings.ReplaceAll(got, prose, "…"))
		}
		if unwanted := regexp.MustCompile(`secret|cookies|Home|reserved|How a weir`).FindString(got); unwanted != "" {
			t.Errorf("%s: has %q", name, unwanted)
		}
	}
}

func TestThePictureAboveTheTextIsKeptOnce(t *testing.T) {
	const head = `<meta property="og:image" content="https://cdn.example/weir.jpg"><base href="/files/">`
	for _, body := range []string{
		`<article><header class="banner"><img src="weir-800x600.jpg"></header><div class="content">` + prose + `</div></article>`,
		`<article><img src="weir-800x600.jpg">` + prose + `</article>`,
	} {
		if got := extract(t, page(head+body), hints); strings.Count(got, "https://example.org/files/weir-800x600.jpg") != 1 {
			t.Errorf("got %s", got)
		}
	}
}

const hostile = `<script>alert(1)</script><p onclick="alert(1)" style="position:fixed">Words <a href=" jaVascript:alert(1)">here</a></p>` +
	`<img src="a.png" onerror="alert(1)" srcset="a.png 1x, javascript:alert(1) 2x"><video poster="javascript:alert(1)" src="v.mp4"></video>` +
	`<iframe src="https://evil.example/alert"></iframe><svg><script>alert(1)</script></svg><form action="/alert"><input></form>` +
	`<a href="data:text/html,alert">x</a><object data="alert"></object><math><mi xlink:href="javascript:alert(1)">x</mi></math>`

func TestNothingActiveSurvives(t *testing.T) {
	for _, selector := range []string{"", "article"} {
		got := extract(t, post(hostile), Hints{Selector: selector})
		if strings.Contains(got, "alert") || strings.Contains(got, "style") || !strings.Contains(got, "Words") {
			t.Errorf("with selector %q: %s", selector, got)
		}
	}
}

func TestASelectorChoosesTheArticle(t *testing.T) {
	got := extract(t, page(`<div class="a"><img data-src="/1.png"><div class="a">One</div></div>`+prose+`<aside class="a">Two</aside>`), Hints{Selector: ".a"})
	if want := `<div><img src="https://example.org/1.png"/><div>One</div></div>Two`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if CheckSelector("div >") == nil || CheckSelector("") != nil || CheckSelector("article .body, figure") != nil {
		t.Error("CheckSelector is wrong")
	}
}

func TestAPageIsReadByItsLabel(t *testing.T) {
	for contentType, meta := range map[string]string{"text/html; charset=windows-1251": "", "text/html": `<meta charset="windows-1251">`} {
		body, err := charmap.Windows1251.NewEncoder().Bytes([]byte(meta + prose + "<p>Плотина держит реку.</p>"))
		must(t, err)
		if got := extract(t, Page{URL: address, ContentType: contentType, Body: body}, hints); !strings.Contains(got, "Плотина") {
			t.Errorf("%s: %s", contentType, got)
		}
	}
}

func TestTheSummaryStays(t *testing.T) {
	redirected := page(strings.Repeat("<p>Nous et nos partenaires traitons vos données personnelles, afin de mesurer les publicités.</p>", 30))
	redirected.URL = "https://consent.example.org/?back=x"
	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	for name, c := range map[string]struct {
		page  Page
		hints Hints
		want  Reason
	}{
		"PDF":            {Page{ContentType: "application/pdf", Body: []byte("%PDF-")}, hints, ErrNotHTML},
		"unlabelled MP3": {Page{Body: []byte("ID3\x03\x00")}, hints, ErrNotHTML},
		"consent": {page(`<h1>Before you continue</h1>` + strings.Repeat(`<p>We and our partners use cookies and data to deliver and maintain our services, `+
			`to measure audiences, and to show personalised content and advertising, depending on your settings.</p>`, 5)), hints, ErrWall},
		"consent banner alone": {page(`<div id="consent"><p>Wir brauchen Ihre Zustimmung.</p></div>`), hints, ErrWall},
		"consent by address":   {redirected, hints, ErrWall},
		"login":                {page(`<h1>Welcome back</h1><form><input name="user"><input type="PASSWORD"></form>`), hints, ErrWall},
		"browser check":        {page(`<h1>Just a moment...</h1><p>Enable JavaScript and cookies to continue</p>`), hints, ErrWall},
		"paywall": {page(`<article><p>The weir holds the river back…</p><p>This story is for subscribers only. Subscribe today for unlimited access to ` +
			`all of our award-winning journalism, on any device, or sign in if you have an account.</p></article>`), hints, ErrWall},
		"an app":             {page(`<div id="root"></div><script src="app.js"></script>`), hints, ErrNoBetter},
		"a full feed":        {post(""), Hints{Summary: prose + prose}, ErrNoBetter},
		"a stale selector":   {post(""), Hints{Title: hints.Title, Selector: ".gone"}, ErrSelector},
		"a wrong selector":   {post(""), Hints{Selector: "a["}, ErrSelector},
		"too large":          {page(strings.Repeat("x", MaxSize)), hints, ErrLimit},
		"too deep":           {page(strings.Repeat("<div>", maxDepth)), hints, ErrLimit},
		"far too deep":       {page(strings.Repeat("<div>", 50_000)), hints, ErrLimit},
		"too many tags":      {page(strings.Repeat("<br>", maxTags)), hints, ErrLimit},
		"tags that multiply": {page("<p>" + unclosed.String() + strings.Repeat("<p>x", 50_000)), hints, ErrLimit},
	} {
		var got Reason
		if article, err := Extract(c.page, c.hints); !errors.As(err, &got) || got != c.want || article != "" {
			t.Errorf("%s: got %v and %.80q, want %v", name, err, article, c.want)
		}
	}
}

func TestAnArticleAboutCookiesIsNoWall(t *testing.T) {
	extract(t, page(strings.Repeat("<p>Bake the ginger cookies for ten minutes, then let the cookies cool on a rack, away from the dog.</p>", 9)),
		Hints{Title: "Ginger cookies", Summary: "Bake the ginger cookies for ten minutes"})
}

// BenchmarkCostliestPages shows the time and memory of the worst pages that are within the limits.
func BenchmarkCostliestPages(b *testing.B) {
	nest := func(inside string) string { return strings.Repeat("<div>x<hr>", maxDepth-8) + inside }
	for name, body := range map[string]string{
		"paragraphs":  strings.Repeat("<p>Some words, and some more words, here.", maxTags-10),
		"deep text":   nest("<p>" + strings.Repeat("word, ", maxNestedText/maxDepth/6)),
		"deep blocks": nest(strings.Repeat("<div>a<hr></div>", maxTags/4)),
		"pictures":    prose + strings.Repeat("<noscript><img src=a></noscript>", maxTags/4),
		"breaks":      strings.Repeat("a<br><br>", maxTags/3),
		"empty":       strings.Repeat("<div><a href=a>a</a></div>", maxTags/5),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Extract(page(body), hints) // a refusal may be as costly
			}
		})
	}
}

func FuzzExtract(f *testing.F) {
	f.Add(hostile, false)
	f.Add("é"+strings.Repeat(" ", 1024)+"<p>a stray \xaa byte</p>", true)
	f.Add(`<div class="gallery"><noscript><img src=a></noscript><pre><div>a<br></pre></div><table><tr><td><figure><amp-img data-srcset="a 1x,b">`, true)
	f.Fuzz(func(t *testing.T, inside string, selected bool) {
		h := hints
		if selected {
			h.Selector = "div, html"
		}
		article, err := Extract(post(inside), h)
		if err != nil && !errors.As(err, new(Reason)) || !utf8.ValidString(article) {
			t.Fatalf("got %q, %v", article, err)
		}
		doc, err := html.Parse(strings.NewReader(article))
		must(t, err)
		for n := range doc.Descendants() {
			for _, a := range n.Attr {
				isAddress := a.Key == "href" || a.Key == "src"
				if strings.HasPrefix(a.Key, "on") || isAddress && !regexp.MustCompile(`^(https?|mailto|data):`).MatchString(a.Val) {
					t.Fatalf("%s=%q in %s", a.Key, a.Val, article)
				}
			}
			if n.Type == html.ElementNode && isScript(n) {
				t.Fatalf("a script in %s", article)
			}
		}
	})
}
