package article

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

// MaxSize is the largest Body that Extract reads, in bytes.
const MaxSize = 5 << 20

// Extraction cannot be interrupted, so these limits bound its time and memory.
const (
	maxTags     = 100_000
	maxDepth    = 128
	maxReopened = 500_000 // see checkTags
	// Readability reads a text once for each element around it.
	maxNestedText = 64 << 20
	maxSelector   = 500
	maxBase       = 2000 // bytes of a <base>; a longer one is ignored
	maxArticle    = 2 << 20
)

// Check says why Extract would refuse a page for its type or size.
func Check(page Page) error {
	if !isHTML(page) {
		return ErrNotHTML
	}
	if len(page.Body) > MaxSize {
		return fmt.Errorf("%w: more than %d MiB", ErrLimit, MaxSize>>20)
	}
	return nil
}

func parse(page Page) (*html.Node, error) {
	if err := Check(page); err != nil {
		return nil, err
	}
	text := page.Body
	// Unless it is certain, the library has seen only the first kilobyte.
	if encoding, _, certain := charset.DetermineEncoding(text, page.ContentType); certain || !utf8.Valid(text) {
		text, _ = encoding.NewDecoder().Bytes(text) // these decoders never fail
	}
	// For a page that begins like UTF-8, DetermineEncoding passes all bytes through.
	text = bytes.ToValidUTF8(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\uFFFD"))
	if err := checkTags(text); err != nil {
		return nil, err
	}
	// With scripting off, a noscript's pictures are elements.
	doc, err := html.ParseWithOptions(bytes.NewReader(text), html.ParseOptionEnableScripting(false))
	if err != nil { // its own limit on depth is its only error
		return nil, errDepth
	}
	switch depth, nestedText := measure(doc, 0); {
	case depth > maxDepth:
		return nil, errDepth
	case nestedText > maxNestedText:
		return nil, fmt.Errorf("%w: too much text is nested too deep", ErrLimit)
	}
	return doc, nil
}

var (
	errDepth       = fmt.Errorf("%w: nested more than %d deep", ErrLimit, maxDepth)
	errLongArticle = fmt.Errorf("%w: its article has more than %d MiB", ErrLimit, maxArticle>>20)
)

func isHTML(page Page) bool {
	contentType := page.ContentType
	if contentType == "" {
		contentType = http.DetectContentType(page.Body)
	}
	mediaType, _, _ := mime.ParseMediaType(contentType) // it is given even if a parameter is malformed
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

// checkTags bounds the tree before it is built. HTML opens an unclosed <b> or the
// like again in each later block, so a small page can make a huge tree.
func checkTags(text []byte) error {
	unclosed := map[atom.Atom]int{}
	var tags, open, reopened int
	tokens := html.NewTokenizer(bytes.NewReader(text))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			continue
		}
		name, _ := tokens.TagName()
		switch tag := atom.Lookup(name); tag {
		case atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
			if kind != html.EndTagToken {
				unclosed[tag]++
				open++
			} else if unclosed[tag] > 0 {
				unclosed[tag]--
				open--
			}
		case atom.Noscript, atom.Title, atom.Iframe, atom.Noembed, atom.Noframes, atom.Xmp, atom.Plaintext:
			tokens.NextIsNotRawText() // as in an SVG
		}
		tags++
		reopened += open
		if tags > maxTags {
			return fmt.Errorf("%w: more than %d tags", ErrLimit, maxTags)
		}
		if reopened > maxReopened {
			return fmt.Errorf("%w: too many tags are never closed", ErrLimit)
		}
	}
	return nil
}

// measure returns the greatest depth under n, and the sum of each text's size times its depth.
func measure(n *html.Node, depth int) (deepest, nestedText int) {
	deepest = depth
	if n.Type == html.TextNode && !isScript(n.Parent) {
		nestedText = depth * len(n.Data)
	}
	for child := range n.ChildNodes() {
		d, text := measure(child, depth+1)
		deepest = max(deepest, d)
		nestedText += text
	}
	return deepest, nestedText
}
