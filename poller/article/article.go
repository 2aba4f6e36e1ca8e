// Package article finds the article in a web page, for a feed that gives only a summary.
// It does no I/O, and is safe for concurrent use.
package article

import (
	"fmt"
	"net/url"
	"strings"

	readability "codeberg.org/readeck/go-readability/v2"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// A Reason says why an entry keeps its summary. Every error of Extract wraps one.
type Reason string

func (r Reason) Error() string { return string(r) }

// The reasons. Their errors quote nothing from the page.
const (
	ErrNotHTML  Reason = "the link does not lead to an HTML page"
	ErrWall     Reason = "the page asks for consent, a login or a browser check"
	ErrNoBetter Reason = "the page has no more of the article than the feed"
	ErrLimit    Reason = "the page is past a limit"
	ErrSelector Reason = "the CSS selector does not fit the page"
)

// A Page is a reply to a request for an entry's link.
type Page struct {
	URL         string // after redirects
	ContentType string // the HTTP header
	Body        []byte
}

// Hints are what the feed and the operator say about the article. Each may be empty.
type Hints struct {
	Title    string // plain text
	Summary  string // HTML: the fullest text that the feed has
	Selector string // CSS; all that it matches is the article
}

// CheckSelector says why a text cannot be a Selector. The empty one can.
func CheckSelector(selector string) error {
	_, err := compileSelector(selector)
	return err
}

func compileSelector(selector string) (cascadia.Selector, error) {
	if len(selector) > maxSelector {
		return nil, fmt.Errorf("a CSS selector may have %d characters at most", maxSelector)
	}
	if strings.TrimSpace(selector) == "" {
		return nil, nil
	}
	compiled, err := cascadia.Compile(selector)
	if err != nil {
		return nil, fmt.Errorf("not a CSS selector: %w", err)
	}
	return compiled, nil
}

// Extract returns the page's article as sanitised HTML, with absolute links.
func Extract(page Page, hints Hints) (string, error) {
	selector, err := compileSelector(hints.Selector)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrSelector, err)
	}
	doc, err := parse(page)
	if err != nil {
		return "", err
	}
	base := baseOf(doc, page.URL)
	signs := wallSignsOf(doc, page.URL)
	loadPictures(doc)

	var found *html.Node
	if selector != nil {
		found = selected(doc, selector)
		if found.FirstChild == nil && !signs.address && !signs.phrases {
			return "", fmt.Errorf("%w: it matches nothing", ErrSelector)
		}
	} else {
		found = mainContent(doc, hints.Title, base)
	}
	if err := makeAbsolute(found, base); err != nil {
		return "", err
	}
	article := sanitise(found)
	if len(article) > maxArticle {
		return "", errLongArticle
	}
	if err := judge(contentOf(article), hints, signs); err != nil {
		return "", err
	}
	return article, nil
}

// selected moves the outermost matches into a new element.
func selected(doc *html.Node, selector cascadia.Selector) *html.Node {
	all := newElement("div")
	for _, n := range outermost(doc, selector) {
		n.Parent.RemoveChild(n)
		all.AppendChild(n)
	}
	return all
}

// mainContent returns an element that holds the article, or nothing.
func mainContent(doc *html.Node, title string, base *url.URL) *html.Node {
	removeClutter(doc)
	lead := leadPicture(doc)
	protectContent(doc)
	parser := readability.NewParser()
	parser.DisableJSONLD = true // only metadata comes from it
	parser.KeepClasses = true
	result, err := parser.ParseAndMutate(doc, nil) // makeAbsolute knows more attributes
	if err != nil || result.Node == nil {
		return newElement("div")
	}
	trim(result.Node, title, base)
	if lead != nil && findPicture(result.Node, attr(lead, "src")) == nil {
		result.Node.InsertBefore(lead, result.Node.FirstChild)
	}
	return result.Node
}
