package sidebyside

import (
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// A publisher is a kind of site. Its templates see a site, or a site and one post.
//
// All that belongs to a post lies under its page, so the comparison can tell a link
// that leads where it was meant to. The feed itself lies in another folder.
type publisher struct {
	name       string
	head, item string
	foot       string
	// order chooses and orders what the feed lists, from all posts, newest first.
	order func(s *site, posts []*post) []*post
	// push is what its hub sends for one post. Most have no hub.
	push string
	// titleEnd and textEnd are the words that item adds to a post's own, as they should be shown.
	titleEnd, textEnd string

	// Most write UTF-8, and say so in the header.
	encoding    encoding.Encoding
	contentType string

	// unstableIDs says that readers take a changed post for a new one.
	unstableIDs bool
	// noIDs says that a post has no id but its link.
	noIDs bool
	// uselessDates says that a reader has only its own clock to date posts by.
	uselessDates bool
	// beyondSome says that a reader may get nothing directly: the feed is ill formed, or in a rare format.
	beyondSome bool
}

// window is how many posts a feed lists, until it is resized.
const window = 6

// publishers go through every plot.
var publishers = []publisher{blog, frontPage, podcast, channel, unstable}

const rssHead = `<?xml version="1.0" encoding="utf-8"?>
<rss version="2.0" xmlns:itunes="http://www.itunes.com/dtds/podcast-1.0.dtd" xmlns:content="http://purl.org/rss/1.0/modules/content/">
<channel><title>Site {{.Number}}</title><link>{{.Home}}/</link><description>Notes</description>
`

var blog = publisher{
	name: "blog", textEnd: " About us , a note .", order: newestFirst, head: rssHead, foot: "</channel></rss>",
	item: `<item><title>{{.Headline}}</title><link>{{.Page}}</link><guid isPermaLink="false">{{.ID}}</guid>
<pubDate>{{rfc822 .Published}}</pubDate>
<description><![CDATA[<p>{{.Words}} <a href="/about">About us</a>, <a href="#note">a note</a>.</p><img src="picture.png" srcset="large.png 2x">]]></description></item>
`,
}

var frontPage = publisher{
	name: "front page", textEnd: " Comments", order: byRank, noIDs: true, head: rssHead, foot: "</channel></rss>",
	item: `<item><title>{{.Headline}}</title><link>{{.Page}}</link><pubDate>{{rfc822 .Published}}</pubDate>
<description>{{.Words}} &lt;a href="{{.Page}}comments"&gt;Comments&lt;/a&gt;</description></item>
`,
}

var podcast = publisher{
	name: "podcast", textEnd: " Transcript", order: newestFirst, foot: "</channel></rss>",
	head: rssHead + `<itunes:image href="{{.Home}}/cover.png"/>`,
	item: `<item><title>{{.Headline}}</title><link>{{.Page}}</link><guid isPermaLink="false">{{.ID}}</guid>
<pubDate>{{rfc822 .Published}}</pubDate><enclosure url="{{.Page}}episode.mp3" length="1000" type="audio/mpeg"/>
<itunes:duration>31:07</itunes:duration><itunes:image href="{{.Page}}art.png"/>
<description>{{.Words}}</description><content:encoded><![CDATA[<p>{{.Words}} <a href="{{.Page}}transcript">Transcript</a></p>]]></content:encoded></item>
`,
}

const atomHead = `<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="http://search.yahoo.com/mrss/" xmlns:at="http://purl.org/atompub/tombstones/1.0">
<id>urn:site:{{.Number}}</id><title>Site {{.Number}}</title><link href="{{.Home}}/"/><link rel="self" href="{{.Home}}/feeds/all.xml"/>
`

const atomEntry = `<entry><id>{{.ID}}</id><title>{{.Headline}}</title><link rel="alternate" href="{{.Page}}"/>
<published>{{rfc3339 .Published}}</published><updated>{{rfc3339 .Updated}}</updated>`

const tombstoneOr = `{{if .Removed}}<at:deleted-entry ref="{{.ID}}" when="{{rfc3339 .Updated}}"/>{{else}}`

// channel pushes as YouTube does: an entry without its description or picture.
var channel = publisher{
	name: "channel", order: newestFirst, foot: "</feed>",
	head: atomHead + `<link rel="hub" href="{{.Hub}}"/>`,
	item: atomEntry + `<media:group><media:title>{{.Headline}}</media:title><media:content url="{{.Page}}video.mp4" type="video/mp4"/>
<media:thumbnail url="{{.Page}}still.jpg"/><media:description>{{.Words}}</media:description></media:group></entry>
`,
	push: tombstoneOr + atomEntry + `</entry>{{end}}`,
}

var unstable = blog.but("unstable ids", "{{.ID}}", "{{.ID}}:{{.Fetch}}").withUnstableIDs()

var atomBlog = publisher{
	name: "atom", textEnd: " About us", order: newestFirst, head: atomHead, foot: "</feed>",
	item: atomEntry + `<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>{{.Words}} <a href="/about">About us</a></p><img src="picture.png"/></div></content></entry>
`,
}

var rdf = publisher{
	name: "RSS 1.0", order: newestFirst, noIDs: true, beyondSome: true, foot: "</rdf:RDF>",
	head: `<?xml version="1.0" encoding="utf-8"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel rdf:about="{{.Home}}/"><title>Site {{.Number}}</title><link>{{.Home}}/</link><description>Notes</description>
<items><rdf:Seq>{{range .Listed}}<rdf:li rdf:resource="{{$.Home}}{{.Path}}"/>{{end}}</rdf:Seq></items></channel>
`,
	item: `<item rdf:about="{{.Page}}"><title>{{.Headline}}</title><link>{{.Page}}</link>
<dc:date>{{rfc3339 .Published}}</dc:date><description>{{.Words}}</description></item>
`,
}

const guid = `<guid isPermaLink="false">{{.ID}}</guid>`

// oddPublishers each differ from a usual one in one way, and go through one plot.
var oddPublishers = []publisher{
	atomBlog,
	atomBlog.but("xml:base", "<entry>", `<entry xml:base="{{.Path}}">`),
	atomBlog.pushing("whole pushes"),
	blog.ordered("oldest first", oldestFirst),
	blog.ordered("pinned post", pinnedFirst),
	blog.ordered("last edited first", lastEditedFirst),
	blog.ordered("latest date first", latestDateFirst),
	rdf,
	blog.but("ids are links", guid, "<guid>{{.Page}}</guid>").withoutIDs(),
	podcast.but("one link for all", "<link>{{.Page}}", "<link>{{.Home}}/about"),
	blog.but("one date for all", "{{rfc822 .Published}}", "Mon, 01 Jan 2024 00:00:00 +0000").withUselessDates(),
	blog.but("relative links", "<link>{{.Page}}", "<link>{{.Path}}"),
	blog.but("links change at each fetch", "<link>{{.Page}}", "<link>{{.Page}}?visit={{.Fetch}}"),
	blog.but("ids change at each edit", "{{.ID}}", "{{.ID}}:{{.Title}}:{{.Text}}").withUnstableIDs(),
	frontPage.but("no ids and links change", "<link>{{.Page}}", "<link>{{.Page}}?visit={{.Fetch}}").withUnstableIDs(),
	blog.but("no dates", "<pubDate>{{rfc822 .Published}}</pubDate>", "").withUselessDates(),
	blog.but("dates are always now", "rfc822 .Published", "rfc822 now").withUselessDates(),
	podcast.but("no links", "<link>{{.Page}}</link>", ""),
	podcast.but("relative enclosures", `url="{{.Page}}`, `url="{{.Path}}`),
	blog.but("an unclosed tag", guid, `<media:content xmlns:media="http://search.yahoo.com/mrss/" url="{{.Page}}photo.jpg">`+guid).withBadXML(),
	blog.withTitlesEnding("bare markup in titles", " on <Weekly> & its readers").withBadXML(),
}

// mislabellers write their text in one character set, and name another or none.
var mislabellers = []publisher{
	blog.mislabelled("UTF-8 under a Latin-1 header", " à la fête", unicode.UTF8, "utf-8", "text/xml; charset=ISO-8859-1"),
	blog.mislabelled("UTF-8 under an ASCII header", " à la fête", unicode.UTF8, "utf-8", "text/xml; charset=us-ascii"),
	blog.mislabelled("UTF-8 declared as Latin-1", " à la fête", unicode.UTF8, "iso-8859-1", "application/xml"),
	blog.mislabelled("Cyrillic under a UTF-8 header", " и новости", charmap.Windows1251, "windows-1251", "text/xml; charset=utf-8"),
	blog.mislabelled("Cyrillic under a Latin-1 header", " и новости", charmap.Windows1251, "windows-1251", "text/xml; charset=iso-8859-1"),
	blog.mislabelled("unlabelled Latin-1", " à la fête", charmap.Windows1252, "", "application/xml"),
	atomBlog.pushing("").mislabelled("unlabelled Latin-1 pushes", " à la fête", charmap.Windows1252, "", "application/xml"),
}

// rewording is a blog whose next software curls its apostrophes and wraps its text.
var rewording = publisher{
	name: "rewording blog", titleEnd: " and it's new", order: newestFirst, head: rssHead, foot: "</channel></rss>",
	item: `<item><title>{{.Headline}} and it{{if .Reworded}}&#8217;{{else}}'{{end}}s new</title><link>{{.Page}}</link>` + guid + `
<pubDate>{{rfc822 .Published}}</pubDate><description><![CDATA[{{if .Reworded}}<p>{{.Words}}</p>{{else}}{{.Words}}{{end}}]]></description></item>
`,
}

func (p publisher) mislabelled(name, words string, enc encoding.Encoding, declared, contentType string) publisher {
	p = p.withTitlesEnding(name, words).withBadXML()
	if declared != "" {
		declared = ` encoding="` + declared + `"`
	}
	p.head = strings.Replace(p.head, ` encoding="utf-8"`, declared, 1)
	p.push = strings.Replace(p.push, "{{.Headline}}", "{{.Headline}}"+words, 1)
	p.encoding = enc
	p.contentType = contentType
	return p
}

// but returns a publisher whose items have one thing in place of another.
func (p publisher) but(name, usual, odd string) publisher {
	if !strings.Contains(p.item, usual) {
		panic(p.name + " has no " + usual)
	}
	p.name = name
	p.item = strings.Replace(p.item, usual, odd, 1)
	return p
}

func (p publisher) withTitlesEnding(name, words string) publisher {
	p.titleEnd = words
	return p.but(name, "{{.Headline}}", "{{.Headline}}"+words)
}

func (p publisher) ordered(name string, order func(*site, []*post) []*post) publisher {
	p.name = name
	p.order = order
	return p
}

// pushing gives an Atom publisher a hub that sends whole entries.
func (p publisher) pushing(name string) publisher {
	p.name = name
	p.head = channel.head
	p.push = tombstoneOr + p.item + "{{end}}"
	return p
}

func (p publisher) withUnstableIDs() publisher  { p.unstableIDs = true; return p }
func (p publisher) withoutIDs() publisher       { p.noIDs = true; return p }
func (p publisher) withUselessDates() publisher { p.uselessDates = true; return p }
func (p publisher) withBadXML() publisher       { p.beyondSome = true; return p }

func newestFirst(s *site, posts []*post) []*post { return posts[:s.window] }

func oldestFirst(s *site, posts []*post) []*post {
	slices.Reverse(posts[:s.window])
	return posts[:s.window]
}

func pinnedFirst(s *site, posts []*post) []*post {
	return append([]*post{posts[len(posts)-1]}, posts[:s.window-1]...)
}

func lastEditedFirst(s *site, posts []*post) []*post {
	slices.SortFunc(posts, func(a, b *post) int { return b.Updated.Compare(a.Updated) })
	return posts[:s.window]
}

func latestDateFirst(s *site, posts []*post) []*post {
	slices.SortFunc(posts, func(a, b *post) int { return b.Published.Compare(a.Published) })
	return posts[:s.window]
}

// byRank ranks the recent posts anew at each step, so some drop out and come back.
func byRank(s *site, posts []*post) []*post {
	s.dice.Shuffle(s.window+2, func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	return posts[:s.window]
}
