package article

import (
	"path"
	"regexp"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

var (
	codeBlocks  = cascadia.MustCompile("pre")
	lineNumbers = cascadia.MustCompile(".lineno, .linenos, .line-numbers-rows, .gutter, .lnt, .ln")
	exhibits    = cascadia.MustCompile("pre, table, blockquote, figure")
	divs        = cascadia.MustCompile("div")
	// These are WordPress's names, which others have taken up.
	namedFigures = cascadia.MustCompile("div.gallery, div.wp-caption, div.tiled-gallery, div.wp-block-image")
	language     = regexp.MustCompile(`\blang(?:uage)?-([\w+#-]+)`)
	advert       = regexp.MustCompile(`(?i)(^|[^a-z])(ads?|advert\w*|banner|sponsor\w*|promo\w*|shar(e|ing)\w*|avatar|author|logo|icons?|comments?|sidebar)([^a-z]|$)`)
)

// protectContent takes away what makes readability drop code, tables, quotations and
// pictures: it goes by their wrappers' class names, and by how little prose those hold.
func protectContent(doc *html.Node) {
	for _, pre := range outermost(doc, codeBlocks) {
		plainCode(pre)
	}
	for _, n := range exhibits.MatchAll(doc) {
		if n.Data == "figure" && isAdvert(n) {
			continue
		}
		if n.Data != "table" { // which may be the page's layout
			n.Attr = nil
		}
		for n.Parent.Data == "div" && elementBefore(n) == nil && elementAfter(n) == nil && !hasOwnText(n.Parent) && !isAdvert(n.Parent) && !isHidden(n.Parent) {
			unwrap(n.Parent)
		}
	}
	for _, n := range outermost(doc, isNamedFigure) {
		for _, div := range divs.MatchAll(n)[1:] {
			rename(div, "figure")
		}
		rename(n, "figure")
		for d := range n.Descendants() {
			setAttr(d, "class", "")
		}
		n.Attr = nil
	}
	for _, gallery := range outermost(doc, isGallery) {
		figure := newElement("figure")
		for _, img := range images.MatchAll(gallery) {
			img.Parent.RemoveChild(img)
			figure.AppendChild(img)
		}
		gallery.Parent.InsertBefore(figure, gallery)
		gallery.Parent.RemoveChild(gallery)
	}
}

// plainCode leaves only the text of a block of code, and its language.
func plainCode(pre *html.Node) {
	removeAll(pre, lineNumbers)
	var text strings.Builder
	classes := []string{attr(pre, "class")}
	for n := range pre.Descendants() {
		switch {
		case n.Type == html.TextNode:
			text.WriteString(n.Data)
		case n.Data == "code":
			classes = append(classes, attr(n, "class"))
		case n.Data == "br", n.Data == "div" && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n"):
			text.WriteByte('\n')
		}
	}
	for pre.FirstChild != nil {
		pre.RemoveChild(pre.FirstChild)
	}
	code := newElement("code")
	if match := language.FindStringSubmatch(strings.Join(classes, " ")); match != nil {
		setAttr(code, "class", "language-"+match[1])
	}
	code.AppendChild(&html.Node{Type: html.TextNode, Data: text.String()})
	pre.AppendChild(code)
}

func isNamedFigure(n *html.Node) bool {
	return namedFigures.Match(n) && isAmongParagraphs(n) && has(n, images)
}

// isGallery reports whether a block among paragraphs holds only pictures, which link to no other page.
func isGallery(n *html.Node) bool {
	if n.Data != "div" && n.Data != "ul" || !isAmongParagraphs(n) || isHidden(n) || !has(n, images) || lengthOf(n) > 0 || isAdvert(n) {
		return false
	}
	for d := range n.Descendants() {
		if d.Type == html.ElementNode && (isAdvert(d) || d.Data != "img" && media.Match(d) || links.Match(d) && !isFile(attr(d, "href"))) {
			return false
		}
	}
	return true
}

func isAmongParagraphs(n *html.Node) bool {
	isProse := func(n *html.Node) bool { return n != nil && (n.Data == "p" || isHeading(n)) }
	return isProse(elementBefore(n)) || isProse(elementAfter(n))
}

func isAdvert(n *html.Node) bool { return advert.MatchString(attr(n, "class") + " " + attr(n, "id")) }

func isHidden(n *html.Node) bool { return hidden.Match(n) }

var hidden = cascadia.MustCompile(`[hidden], [aria-hidden=true], [style*="display:none"], [style*="display: none"]`)

func hasOwnText(n *html.Node) bool {
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode && strings.TrimSpace(child.Data) != "" {
			return true
		}
	}
	return false
}

// isFile tells a picture or a download from a page.
func isFile(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	switch strings.ToLower(path.Ext(address)) {
	case ".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif", ".svg", ".pdf", ".zip", ".gz", ".mp3", ".mp4":
		return true
	}
	return false
}
