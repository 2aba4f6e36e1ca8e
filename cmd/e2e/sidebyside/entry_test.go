package sidebyside

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// A stored is one entry as a reader keeps it.
type stored struct {
	Complaint         string // about its feed's syntax, from a reader that tells
	Title, Link, HTML string
	Files             string // enclosures and pictures, with spaces between them
	Base              string // what the reader resolves relative links against, if it does
	Date              int64  // in Unix seconds
}

// An entry is what a person sees of one.
type entry struct {
	mark        mark
	title, text wording
	date        time.Time
	link        string   // as it is stored
	links       []string // where each link and picture leads
}

func (e entry) String() string {
	return fmt.Sprintf("{title %d, text %d, %s, %s}", e.title.revision, e.text.revision, e.date.Format(time.TimeOnly), e.link)
}

// A wording is a title or a text. Its revision is 0 if it has lost the post's words.
type wording struct {
	words    string
	revision int
}

var (
	titlePattern = regexp.MustCompile(`Post (\d+)-(\d+), series \d, title (\d+)`)
	textPattern  = regexp.MustCompile(`Text (\d+) of post (\d+-\d+)`)
	numbers      = regexp.MustCompile(`\d+`)
)

// form is the same for all of a site's posts, as they differ only in their numbers,
// and in how the site's software spells an apostrophe.
func (w wording) form() string {
	return strings.ReplaceAll(numbers.ReplaceAllString(w.words, "0"), "’", "'")
}

// see reports false for an entry that is no post of any site.
func see(s stored) (entry, bool) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // the patterns match only digits
		return n
	}
	title := titlePattern.FindStringSubmatch(s.Title)
	if title == nil {
		return entry{}, false
	}
	words, links := readHTML(s.HTML)
	e := entry{
		mark: mark{number(title[1]), number(title[2])}, link: s.Link,
		title: wording{s.Title, number(title[3])}, text: wording{words: words}, date: time.Unix(s.Date, 0).UTC(),
	}
	if text := textPattern.FindStringSubmatch(words); text != nil && text[2] == e.mark.String() {
		e.text.revision = number(text[1])
	}
	for _, link := range append(strings.Fields(s.Link+" "+s.Files), links...) {
		e.links = append(e.links, destination(s.Base, link))
	}
	return e, true
}

// footnoteOfFeed matches what feedparser makes of "#note": a place in the feed that
// it read. That is another address through feedweir, but leads nowhere on either side.
var footnoteOfFeed = regexp.MustCompile(`.*(/feeds/all\.xml|/f/[\w-]+)#`)

// destination leaves out a link's query, as no site here uses that to choose a page.
func destination(base, link string) string {
	from, err := url.Parse(base)
	if err == nil && from.IsAbs() && !strings.HasPrefix(link, "#") {
		if to, err := from.Parse(link); err == nil {
			link = to.String()
		}
	}
	link, _, _ = strings.Cut(footnoteOfFeed.ReplaceAllString(link, "#"), "?")
	return link
}

// readHTML returns the words that some HTML shows, and its links and pictures.
func readHTML(source string) (words string, links []string) {
	var text []string
	for tokens := html.NewTokenizer(strings.NewReader(source)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken {
			text = append(text, strings.Fields(token.Data)...)
		}
		for _, a := range token.Attr {
			if a.Key == "href" || a.Key == "src" || a.Key == "srcset" {
				link, _, _ := strings.Cut(a.Val, " ") // the sites' srcsets name one picture
				links = append(links, link)
			}
		}
	}
	return strings.Join(text, " "), links
}

// A shelf is the copies that a reader holds of each post.
type shelf map[mark][]entry
