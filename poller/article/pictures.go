package article

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

var (
	images = cascadia.MustCompile("img")
	lazy   = cascadia.MustCompile("img, amp-img, source, iframe, video")

	// The attributes in which lazy loaders keep an address until it is needed.
	lazySrc    = regexp.MustCompile(`^(data-(lazy-?|original-|orig-|actual|hi-?res-|full-|img-|image-|cf|ez|pagespeed-lazy-)?src|data-(original|lazy|lazyload|echo)|(lazy|nitro-lazy)-src)$`)
	lazySrcset = regexp.MustCompile(`^(data|lazy|nitro)-.*srcset$`)
)

// loadPictures does what the page's scripts would, so that each picture has its address.
func loadPictures(doc *html.Node) {
	for _, n := range lazy.MatchAll(doc) {
		var src, srcset string
		for _, a := range n.Attr {
			switch {
			case isPlaceholder(a.Val):
			case lazySrc.MatchString(a.Key):
				src = cmp.Or(src, a.Val)
			case lazySrcset.MatchString(a.Key):
				srcset = cmp.Or(srcset, a.Val)
			}
		}
		if isPlaceholder(attr(n, "srcset")) {
			setAttr(n, "srcset", "")
		}
		setAttr(n, "src", cmp.Or(src, attr(n, "src")))
		setAttr(n, "srcset", cmp.Or(srcset, attr(n, "srcset")))
		if n.Data == "amp-img" && !has(n, images) {
			rename(n, "img")
			for n.FirstChild != nil {
				n.RemoveChild(n.FirstChild)
			}
		}
	}
	for _, img := range images.MatchAll(doc) {
		giveSrc(img)
	}
	for _, n := range outermost(doc, func(n *html.Node) bool { return n.Data == "noscript" }) {
		useFallback(n)
	}
	removeAll(doc, func(n *html.Node) bool { return n.Data == "img" && (isPlaceholder(attr(n, "src")) || isTracker(n)) })
}

// giveSrc takes an address from a set, as many readers know only src.
func giveSrc(img *html.Node) {
	if isPlaceholder(attr(img, "src")) {
		srcset := attr(img, "srcset")
		if source := elementBefore(img); srcset == "" && source != nil && source.Data == "source" {
			srcset = attr(source, "srcset")
		}
		if candidates := splitSrcset(srcset); len(candidates) > 0 {
			setAttr(img, "src", candidates[len(candidates)-1].address)
		}
	}
	// Readability would take any other attribute of a "lazy" picture for its address.
	kept := img.Attr[:0]
	for _, a := range img.Attr {
		if a.Key != "class" && a.Key != "style" && !strings.HasPrefix(a.Key, "data-") {
			kept = append(kept, a)
		}
	}
	img.Attr = kept
}

// useFallback puts a noscript's picture in the place of the one that a script would load.
func useFallback(noscript *html.Node) {
	fallback := images.MatchFirst(noscript)
	if fallback == nil {
		return
	}
	for _, sibling := range []*html.Node{elementBefore(noscript), elementAfter(noscript)} {
		if sibling == nil || lengthOf(sibling) > 0 || sibling.Data == "noscript" {
			continue
		}
		if twin := images.MatchFirst(sibling); twin != nil && (attr(twin, "src") == attr(fallback, "src") || attr(twin, "alt") == attr(fallback, "alt")) {
			twin.Parent.RemoveChild(twin)
			break
		}
	}
	unwrap(noscript)
}

func elementBefore(n *html.Node) *html.Node {
	n = n.PrevSibling
	for n != nil && n.Type != html.ElementNode {
		n = n.PrevSibling
	}
	return n
}

func elementAfter(n *html.Node) *html.Node {
	n = n.NextSibling
	for n != nil && n.Type != html.ElementNode {
		n = n.NextSibling
	}
	return n
}

// isPlaceholder tells what stands in until a picture loads. A real one that is inline is larger.
func isPlaceholder(src string) bool {
	const largest = 2000
	return src == "" || src == "about:blank" || strings.HasPrefix(src, "data:") && (len(src) < largest || strings.HasPrefix(src, "data:image/svg"))
}

func isTracker(img *html.Node) bool {
	tiny := func(size string) bool { return size == "0" || size == "1" }
	return tiny(attr(img, "width")) && tiny(attr(img, "height"))
}

// A candidate is one picture of a srcset.
type candidate struct{ address, size string }

// splitSrcset follows the HTML standard, by which an address may hold commas.
func splitSrcset(srcset string) (all []candidate) {
	const space = " \t\n\f\r"
	for {
		srcset = strings.TrimLeft(srcset, space+",")
		if srcset == "" {
			return all
		}
		address := srcset
		if end := strings.IndexAny(srcset, space); end >= 0 {
			address = srcset[:end]
		}
		address = strings.TrimRight(address, ",")
		size, rest, _ := strings.Cut(srcset[len(address):], ",")
		all = append(all, candidate{address, strings.TrimSpace(size)})
		srcset = rest
	}
}

var (
	sharedImage = cascadia.MustCompile(`meta[property="og:image"]`)
	// A size or a format that a server adds to a picture's name.
	imageVariant = regexp.MustCompile(`([-_]\d+x\d+)?(\.\w+)*$`)
)

// leadPicture returns a copy of the picture that the page both shows and offers for
// sharing, or nil. It often stands above the article's text, where readability does not look.
func leadPicture(doc *html.Node) *html.Node {
	meta := sharedImage.MatchFirst(doc)
	if meta == nil {
		return nil
	}
	img := findPicture(doc, attr(meta, "content"))
	if img == nil {
		return nil
	}
	for around := range img.Ancestors() {
		if around.Data == "article" || around.Data == "main" || around.Data == "figure" { // or it is the site's logo
			lead := newElement("img")
			lead.Attr = slices.Clone(img.Attr)
			return lead
		}
	}
	return nil
}

// findPicture returns the first picture that is the one at address, in any size.
func findPicture(root *html.Node, address string) *html.Node {
	name := func(address string) string {
		address, _, _ = strings.Cut(address, "?")
		return imageVariant.ReplaceAllString(path.Base(address), "")
	}
	wanted := name(address)
	for _, img := range images.MatchAll(root) {
		if wanted != "" && name(attr(img, "src")) == wanted {
			return img
		}
	}
	return nil
}
