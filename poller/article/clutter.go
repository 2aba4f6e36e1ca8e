package article

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

var (
	clutterElement = cascadia.MustCompile("nav, dialog, template, svg, script, style")
	clutterName    = regexp.MustCompile(`(^|[^a-z])(cookies?|consent|gdpr|breadcrumbs?|related|newsletter|subscribe|` +
		`author-?(bio|box|info)|byline|dateline|timestamp|print-?(only|header)|sr-only|screen-reader-text|visually-?hidden)([^a-z]|$)`)
	camelCase = regexp.MustCompile(`([a-z])([A-Z])`)
	mainParts = cascadia.MustCompile("h1, main, article, [itemprop=articleBody]")
)

// removeClutter removes what names itself as no part of an article, where readability would let it pass.
func removeClutter(doc *html.Node) {
	removeAll(doc, clutterElement)
	whole := lengthOf(doc)
	removeAll(doc, func(n *html.Node) bool {
		if n.Data == "article" || n.Data == "main" || n.Data == "body" || n.Data == "html" || isHeading(n) {
			return false
		}
		name := camelCase.ReplaceAllString(attr(n, "class"), "$1-$2")
		if n.Data != "section" { // whose id is made of its heading
			name += " " + attr(n, "id")
		}
		// A wrapper of the whole article may have a class such as "has-related".
		return clutterName.MatchString(strings.ToLower(name)) && !mainParts.Match(n) && !has(n, mainParts) && 4*lengthOf(n) < whole
	})
}

func isHeading(n *html.Node) bool {
	return n.Type == html.ElementNode && len(n.Data) == 2 && n.Data[0] == 'h' && '1' <= n.Data[1] && n.Data[1] <= '6'
}

var (
	paragraphs = cascadia.MustCompile("p, li, h2, h3, h4, h5, h6")
	links      = cascadia.MustCompile("a[href]")
)

// trim removes from an article its own title, which readers show, and the site's links to other articles.
func trim(article *html.Node, title string, base *url.URL) {
	if words := wordsOf(title); len(words) > 0 {
		removeAll(article, func(n *html.Node) bool {
			return isHeading(n) && !has(n, media) && slices.Equal(wordsOf(textOf(n)), words)
		})
	}
	teasers := outermost(article, func(n *html.Node) bool { return paragraphs.Match(n) && isTeaser(n, base) })
	length := 0
	for _, n := range teasers {
		length += lengthOf(n)
	}
	if 5*length > lengthOf(article) {
		return // it is a list of links
	}
	for _, n := range teasers {
		n.Parent.RemoveChild(n)
	}
}

// isTeaser reports whether a block is little but a headline that links to another page of the site.
func isTeaser(n *html.Node, base *url.URL) bool {
	const shortestHeadline = 4 // words
	linked := 0
	for _, a := range links.MatchAll(n) {
		to, err := base.Parse(attr(a, "href"))
		if err == nil && to.Host == base.Host && to.Path != base.Path && !isFile(to.Path) && len(wordsOf(textOf(a))) >= shortestHeadline {
			linked += lengthOf(a)
		}
	}
	return linked > 0 && 4*linked >= 3*lengthOf(n) && !has(n, media)
}
