package document

import (
	"bytes"
	"regexp"
	"strings"

	"golang.org/x/net/html"
)

// A page that waits a minute or more is there to be read, and is no redirect.
var refreshValue = regexp.MustCompile(`(?is)^\s*[0-5]?\d(?:\.\d*)?\s*[;,\s]\s*(?:url\s*=\s*)?['"]?([^'"]+)`)

// RefreshTarget returns where a web page sends a browser on to, as it is written, or "".
// Header is the page's Refresh header. A feed is no page, whatever its entries hold.
func RefreshTarget(page []byte, header string) string {
	if bytes.HasPrefix(bytes.TrimLeft(page, "\xef\xbb\xbf \t\r\n"), []byte("{")) {
		return ""
	}
	value := header
	isPage := false
	tokens := html.NewTokenizer(bytes.NewReader(page))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		switch tag := tokens.Token(); tag.Data[strings.IndexByte(tag.Data, ':')+1:] {
		case "rss", "feed", "rdf", "channel":
			return ""
		case "html", "head", "body", "meta":
			isPage = true
			if value == "" && strings.EqualFold(tagAttribute(tag, "http-equiv"), "refresh") {
				value = tagAttribute(tag, "content")
			}
		}
	}
	if target := refreshValue.FindStringSubmatch(value); target != nil && isPage {
		return strings.TrimSpace(target[1])
	}
	return ""
}
