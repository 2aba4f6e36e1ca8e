package article

import (
	"slices"
	"strings"
	"unicode"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func newElement(name string) *html.Node {
	return &html.Node{Type: html.ElementNode, Data: name, DataAtom: atom.Lookup([]byte(name))}
}

func attr(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}

// setAttr removes the attribute if the value is empty.
func setAttr(n *html.Node, name, value string) {
	n.Attr = slices.DeleteFunc(n.Attr, func(a html.Attribute) bool { return a.Key == name })
	if value != "" {
		n.Attr = append(n.Attr, html.Attribute{Key: name, Val: value})
	}
}

func rename(n *html.Node, name string) {
	n.Data = name
	n.DataAtom = atom.Lookup([]byte(name))
}

// outermost returns the elements under root that match, and lie in no other that does.
func outermost(root *html.Node, matches func(*html.Node) bool) (found []*html.Node) {
	var visit func(*html.Node)
	visit = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			if n.Type == html.ElementNode && matches(n) {
				found = append(found, n)
			} else {
				visit(n)
			}
		}
	}
	visit(root)
	return found
}

func removeAll(root *html.Node, matches func(*html.Node) bool) {
	for _, n := range outermost(root, matches) {
		n.Parent.RemoveChild(n)
	}
}

// unwrap puts an element's children in its place.
func unwrap(n *html.Node) {
	for child := n.FirstChild; child != nil; child = n.FirstChild {
		n.RemoveChild(child)
		n.Parent.InsertBefore(child, n)
	}
	n.Parent.RemoveChild(n)
}

func has(n *html.Node, selector cascadia.Selector) bool { return cascadia.Query(n, selector) != nil }

func isScript(n *html.Node) bool { return n.Data == "script" || n.Data == "style" }

// textOf returns the text under n, with a space where a block starts or ends.
func textOf(n *html.Node) string {
	var text strings.Builder
	var visit func(*html.Node)
	visit = func(parent *html.Node) {
		for n := range parent.ChildNodes() {
			switch {
			case n.Type == html.TextNode:
				text.WriteString(n.Data)
			case isScript(n):
			case isBlock(n):
				text.WriteByte(' ')
				visit(n)
				text.WriteByte(' ')
			default:
				visit(n)
			}
		}
	}
	visit(n)
	return text.String()
}

func isBlock(n *html.Node) bool {
	switch n.Data {
	case "p", "div", "br", "li", "dt", "dd", "td", "th", "pre", "blockquote", "figcaption", "section", "h1", "h2", "h3", "h4", "h5", "h6":
		return n.Type == html.ElementNode
	}
	return false
}

// wordsOf splits text into words in lower case. In scripts without spaces, each character is one.
func wordsOf(text string) (words []string) {
	for _, run := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }) {
		if strings.ContainsFunc(run, isUnspaced) {
			words = append(words, strings.Split(run, "")...)
		} else {
			words = append(words, run)
		}
	}
	return words
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// lengthOf counts the bytes of text under n, without spaces.
func lengthOf(n *html.Node) (length int) {
	for d := range n.Descendants() {
		if d.Type == html.TextNode && !isScript(d.Parent) {
			for word := range strings.FieldsSeq(d.Data) {
				length += len(word)
			}
		}
	}
	return length
}
