package document

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRepairsAroundTheRoot(t *testing.T) {
	const declaration = `<?xml version="1.0" encoding="UTF-8"?>`
	feed := rssItem("")
	testEdits(t, whole, []edit{
		{"all that XML allows", "\uFEFF<?xml version='1.0' encoding='utf-8' standalone='yes' ?>\r\n<!-- a --><?xml-stylesheet href='s.xsl'?>" + feed + "\n<!-- b -->\n", unchanged},
		{"RSS 0.91's DOCTYPE", `<!DOCTYPE rss PUBLIC "-//Netscape Communications//DTD RSS 0.91//EN" "http://my.netscape.com/rss-0.91.dtd">` + feed, unchanged},
		{"whitespace first", "\n \n" + declaration + feed, declaration + feed},
		{"PHP warning", "<br />\n<b>Warning</b>: x isn't set in <b>/a.php</b><br />\n" + declaration + feed, declaration + feed},
		{"warning after the declaration", declaration + "Notice: a & b" + feed, declaration + feed},
		{"two declarations", declaration + declaration + feed, declaration + feed},
		{"XML 1.1", `<?xml version="1.1"?>` + feed, declaration + feed},
		{"false label", `<?xml version="1.0" encoding="utf-16"?>` + feed, declaration + feed},
		{"junk after", feed + "\n<script>ads()</script>\x00", feed + "\n"},
		{"twice", feed + feed, feed},
		{"an end too early", "<feed><entry/></feed>\n<entry/></feed>", "<feed><entry/>\n<entry/></feed>"},
		{"unclosed metadata", rssFeed("<image><item></item>"), rssFeed("<image></image><item></item>")},
		{"HTML wrapper", "<html><body>" + feed + "</body></html>", feed},
		{"entities", `<!DOCTYPE rss [<!ENTITY a "A&#66;"><!ENTITY b '&a;"&a;'>]>` + rssItem("&b;"), rssItem("A&#66;&quot;A&#66;")},
		{"external entity", `<!DOCTYPE rss [<!ENTITY e SYSTEM "other.txt">]>` + rssItem("&e;"), rssItem("&amp;e;")},
		{"undeclared prefixes", `<rss><channel><item><dc:date x:y=""/></item></channel></rss>`,
			`<rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:x="urn:undeclared:x"><channel><item><dc:date x:y=""/></item></channel></rss>`},
	})
}

func TestRepairsWithinTheRoot(t *testing.T) {
	testEdits(t, rssItem, []edit{
		{"all that XML allows", `<a  b = '">' ></a ><br></br><![CDATA[&nbsp;<]]>&#x1F600;&apos;]] ><?pi?><!---->`, unchanged},
		{"control characters", "a\x00\x0b<![CDATA[\x1b]]>&#6;&#xFFFF;\uFFFE\tb", "a <![CDATA[]]>\tb"},
		{"breaks between words", "a\vb&#12;c", "a b c"},
		{"Word's conditions", "<![if !IE]>a<![endif]>", "a"},
		{"unclosed comment", "<description>a <!-- b</description><guid>1</guid>", "<description>a &lt;!-- b</description><guid>1</guid>"},
		{"unclosed CDATA", "<description><![CDATA[<b>a]></description><guid>1</guid>", "<description><![CDATA[<b>a]>]]></description><guid>1</guid>"},
		{"HTML entities", `<a b="&eacute;">&nbsp;&mdash;&LT;</a>`, `<a b="&#233;">&#160;&#8212;&#60;</a>`},
		{"ampersands", `AT&T ?a=1&copy=2 &notreal; &#; &`, `AT&amp;T ?a=1&amp;copy=2 &amp;notreal; &amp;#; &amp;`},
		{"surrogates", "&#55357;&#56832;&#55357;!", "&#128512;!"},
		{"less-than signs", `1 < 2 <3 <a@b.example> <c d="<"/>`, `1 &lt; 2 &lt;3 &lt;a@b.example> <c d="&lt;"/>`},
		{"end of no CDATA", "]]> ]]&#0;>", "]]&gt; ]]&gt;"},
		{"attributes", `<a b=c d e="1"f='2' e="3" 4="5"/>`, `<a b="c" d="" e="1" f='2'/>`},
		{"unclosed quote", `<a b="c>d</a><e f="g"/>`, `<a b="c">d</a><e f="g"/>`},
		{"HTML soup", `<description>a<br>b<P>c</p></i><b>d</description>`, `<description>a<br/>b<P>c</P><b>d</b></description>`},
		{"missing slashes", `<enclosure url="a:b"><atom:link href="a:b"><img> </img><guid>1</guid>`, `<enclosure url="a:b"/><atom:link href="a:b"/><img> </img><guid>1</guid>`},
		{"bad comment", `a<!-- -- -->b<?xml version="1.0"?><!DOCTYPE html>`, "ab"},
		{"missing end of an item", `<title>1</title><item><title>2</title>`, `<title>1</title></item><item><title>2</title>`},
	})
}

func TestAnUnclosedFieldEndsAtTheNext(t *testing.T) {
	const rest = `<guid>1</guid><pubDate>today</pubDate>`
	const media = `<media:content xmlns:media="http://search.yahoo.com/mrss/" url="a:b" medium="image">`
	testEdits(t, rssItem, []edit{
		{"media", `<dc:content url="a:b">` + rest, `<dc:content url="a:b"></dc:content>` + rest},
		{"Media RSS", media + rest, media + `</media:content>` + rest},
		{"twice", `<dc:a><dc:a>` + rest, `<dc:a></dc:a><dc:a></dc:a>` + rest},
		{"title", `<title>a<link>a:b</link></item><item><title>b</title>`, `<title>a</title><link>a:b</link></item><item><title>b</title>`},
		{"HTML", `<description><p>a<svg><title>b</title></svg>` + rest, `<description><p>a<svg><title>b</title></svg></p></description>` + rest},
		{"within a closed one", `<description><p><title>a</title></description>`, `<description><p><title>a</title></p></description>`},
	})
	testEdits(t, atomEntry, []edit{{"author", `<author><name>Ann</name><id>1</id>`, `<author><name>Ann</name></author><id>1</id>`}})
	testEdits(t, rssFeed, []edit{
		{"the feed's", `<description>a<link>a:b</link><item/>`, `<description>a</description><link>a:b</link><item/>`},
		{"image", `<image><title>a</title><item></item>`, `<image><title>a</title></image><item></item>`},
	})
}

func TestATitleIsAsWritten(t *testing.T) {
	for _, title := range []string{"On <Weekly> and its readers", "The </div> problem", "What an <item> is", "Use <br>, <?php or <!-- here", "<!DOCTYPE html> & you"} {
		doc := parse(t, rssItem("<title>"+title+"</title><guid>1</guid>"))
		equal(t, title, string(doc.Body.Bytes), rssItem("<title>"+strings.NewReplacer("<", "&lt;", "&", "&amp;").Replace(title)+"</title><guid>1</guid>"))
	}
	testEdits(t, rssItem, []edit{
		{"pairs", `<title>a <b>c</b><br/></title>`, unchanged},
		{"CDATA", `<title><![CDATA[<a></title>]]></title>`, unchanged},
		{"mixed", `<category><![CDATA[<a>]]><b></category>`, `<category><![CDATA[<a>]]>&lt;b></category>`},
	})
}

func TestRepairsOfJSON(t *testing.T) {
	feed := jsonFeed(`{"id":"1"}`)
	testEdits(t, whole, []edit{
		{"valid", "\n" + jsonFeed(`{ "id" : 1.0e3, "x":"\u00e9\/" }`) + "\n", unchanged},
		{"byte order mark", "\uFEFF" + feed, feed},
		{"PHP warning", "<br /><b>Warning</b>: x\n" + feed + "<!-- cached -->", feed},
		{"trailing commas", jsonFeed(`{"id":"1",},`), feed},
		{"strings", jsonFeed("{\"id\":\"a\tb\\'\\d\\u1\"}"), jsonFeed(`{"id":"a\u0009b'\\d\\u1"}`)},
		{"items that are none", jsonFeed(`null, 1,{"id":"1"},"x"`), feed},
		{"hubs last", strings.TrimSuffix(feed, "}") + `, "hubs":[]}`, feed},
	})
}

func TestWaysAroundTheProxyAreRemoved(t *testing.T) {
	testEdits(t, rssFeed, []edit{
		{"hub", `a<atom:link rel="hub" href="https://h/"/>b<x:link xmlns:x="http://www.w3.org/2005/Atom" rel="self HUB"></x:link>`, "ab"},
		{"hub in no namespace", `<link rel="hub" href="https://h/"/>`, ""},
		{"cloud", `<cloud domain="h" port="80"/>`, ""},
		{"new address", `<i:new-feed-url xmlns:i="http://www.itunes.com/DTDs/Podcast-1.0.dtd">https://new/</i:new-feed-url>`, ""},
		{"within an entry", `<item><atom:link rel="hub" href="https://h/"/><cloud/></item>`, unchanged},
		{"another vocabulary", `<x:cloud xmlns:x="urn:weather"/>`, unchanged},
	})
}

func TestRelativeLinksInRSS(t *testing.T) {
	const dir = origin + "/blog/"
	testEdits(t, rssItem, []edit{
		{"link", "<link>\n a?b&amp;c </link><comments><![CDATA[../c]]></comments>", "<link>\n " + dir + "a?b&amp;c </link><comments><![CDATA[" + origin + "/c]]></comments>"},
		{"enclosure", `<enclosure url='//cdn.example/é 1.mp3'/>`, `<enclosure url='https://cdn.example/é 1.mp3'/>`},
		{"media", `<g xmlns="http://search.yahoo.com/mrss"><thumbnail url="t.jpg"/></g>`, `<g xmlns="http://search.yahoo.com/mrss"><thumbnail url="` + dir + `t.jpg"/></g>`},
		{"ids", `<guid isPermaLink="false">/1</guid><atom:id>2</atom:id>`, unchanged},
		{"an id that stands for the link", `<guid>/1</guid>`, `<guid>/1</guid><link>` + origin + `/1</link>`},
		{"absolute", `<link>HTTP://A.example/../b</link><description>&lt;a href="mailto:a">&lt;a href="https&amp;#x3A;&amp;#x2F;/a"></description>`, unchanged},
		{"escaped HTML", `<description>&#233;&lt;A HREF=&quot;./a&quot;>&lt;img src=/b alt="c"></description>`, `<description>&#233;&lt;A HREF=&quot;` + dir + `a&quot;>&lt;img src=` + origin + `/b alt="c"></description>`},
		{"entities in HTML", `<description><![CDATA[<a href="..&#x2F;a">]]></description>`, `<description><![CDATA[<a href="` + origin + `/a">]]></description>`},
		{"srcset", `<description><![CDATA[<img srcset="a,1.jpg 1x,/b.jpg, data:x,y 3x">]]></description>`, `<description><![CDATA[<img srcset="` + dir + `a,1.jpg 1x,` + origin + `/b.jpg, data:x,y 3x">]]></description>`},
		{"across sections", `<description><![CDATA[<a href=".]]>./a"></description>`, `<description><![CDATA[<a href="` + origin + `/]]>a"></description>`},
		{"raw HTML", `<description><p><link/><a href="a">b</a></p></description>`, `<description><p><link/><a href="` + dir + `a">b</a></p></description>`},
		{"HTML that is shown as code", `<description>&amp;lt;a href="a"> href="b"</description><title>&lt;a href="a"></title>`, unchanged},
		{"footnotes and nothing", `<link> </link><enclosure url=""/><description><![CDATA[<a href="#1"><img src="">]]></description>`, unchanged},
		{"no secrets", `<link>#1</link><comments>?c=1</comments>`, `<link>` + dir + `feed.xml#1</link><comments>` + dir + `feed.xml?c=1</comments>`},
	})
}

func TestRelativeLinksInAtom(t *testing.T) {
	testEdits(t, atomFeed, []edit{
		{"nested bases",
			`<entry xml:base="/a/"><id>b</id><link xml:base="c/" href="d"/><link href=""/><author><uri>e</uri></author></entry><icon>f</icon>`,
			strings.ReplaceAll(`<entry xml:base="@/a/"><id>b</id><link xml:base="@/a/c/" href="@/a/c/d"/><link href="@/a/"/><author><uri>@/a/e</uri></author></entry><icon>@/blog/f</icon>`, "@", origin)},
		{"xhtml",
			`<entry><content type="xhtml" xml:base="http://b/p"><div><a href="#1">&lt;a href="x"></a><img xml:base="/q/" srcset="a 1x, b 2x"/></div></content></entry>`,
			`<entry><content type="xhtml" xml:base="http://b/p"><div><a href="http://b/p#1">&lt;a href="x"></a><img xml:base="http://b/q/" srcset="http://b/q/a 1x, http://b/q/b 2x"/></div></content></entry>`},
		{"a base that needs escaping",
			`<entry xml:base="http://b/a&amp;'/"><summary type="html">&lt;a href='c'></summary></entry>`,
			`<entry xml:base="http://b/a&amp;'/"><summary type="html">&lt;a href='http://b/a&amp;amp;%27/c'></summary></entry>`},
		{"plain text", `<entry><content>&lt;a href="a"></content></entry>`, unchanged},
		{"no secrets", `<link xml:base="" href=""/><link xml:base="#a" href=""/>`,
			`<link xml:base="" href=""/><link xml:base="` + origin + `/blog/feed.xml#a" href="` + origin + `/blog/feed.xml"/>`},
	})
}

func TestContentIsResolvedAgainstItsEntrysPage(t *testing.T) {
	const page, image = "http://site.example/2026/post/", `&lt;img src="@a.png">`
	for name, feed := range map[string]string{
		"link first":     rssItem(`<link>` + page + `</link><description>` + image + `</description>`),
		"link last":      rssItem(`<atom:link href="/other/"/><description>` + image + `</description><link>` + page + `</link>`),
		"guid":           rssItem(`<description>` + image + `</description><guid>` + page + `</guid>`),
		"Atom":           atomEntry(`<source><link href="http://other/"/></source><content type="html">` + image + `</content><link href="` + page + `"/>`),
		"XHTML":          atomEntry(`<link href="` + page + `"/><content type="xhtml"><div><img src="@a.png"/></div></content>`),
		"xml:base first": atomEntry(`<link href="http://other/"/><content xml:base="` + page + `" type="html">` + image + `</content>`),
		"JSON":           jsonFeed(`{"content_html":"<img src=@a.png>","url":"` + page + `"}`),
	} {
		got := string(parse(t, strings.ReplaceAll(feed, "@", "")).Body.Bytes)
		equal(t, name, got, strings.NewReplacer("@", page, `"/other/"`, `"`+origin+`/other/"`).Replace(feed))
	}
	testEdits(t, rssFeed, []edit{
		{"not the last entry's", `<item><link>` + page + `</link></item><item><description>&lt;img src="a"></description></item>`,
			`<item><link>` + page + `</link></item><item><description>&lt;img src="` + origin + `/blog/a"></description></item>`},
		{"the feed's scheme", `<item><link>` + page + `</link><description>&lt;img src="//cdn/a"></description></item>`,
			`<item><link>` + page + `</link><description>&lt;img src="https://cdn/a"></description></item>`},
	})
}

func TestRelativeLinksInJSON(t *testing.T) {
	testEdits(t, jsonFeed, []edit{{
		"item",
		`{"id":"/1","url":"..\/1","image":"","content_text":"<a href=a>","content_html":"\ud83d\ude00\u003ca href=\"\/a\">","attachments":[{"url":"/b"}]}`,
		strings.ReplaceAll(`{"id":"/1","url":"@/1","image":"","content_text":"<a href=a>","content_html":"😀<a href=\"@/a\">","attachments":[{"url":"@/b"}]}`, "@", origin),
	}})
}

func TestResolvingAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.StringMatching(`https://h(:81)?(/[a-c]{1,2}){0,3}/?(\?q)?`).Draw(t, "base")
		ref := rapid.StringMatching(`(//g/|/)?((\.\.?|[a-c]|\.a)/){0,4}(\.\.?|[a-c])(\?r)?(#f)?`).Draw(t, "ref")
		u, _ := url.Parse(from)
		want, _ := u.Parse(ref)
		got, err := new(url.URL).Parse(parseBase(from).absolute(ref))
		equal(t, "error", err, nil)
		equal(t, "address", got.String(), want.String())
	})
}
