package opml

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
)

// Write sorts entries by folder and title, and writes them. Each note becomes a comment.
func Write(w io.Writer, entries []Entry, notes []string) error {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(slices.Compare(a.Folder, b.Folder), cmp.Compare(a.Title, b.Title), cmp.Compare(a.URL, b.URL))
	})
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	out := writer{encoder: xml.NewEncoder(w)}
	out.encoder.Indent("", "  ")
	for _, note := range notes {
		out.put(xml.Comment(" " + note + " "))
		out.put(xml.CharData("\n"))
	}
	out.open("opml", "version", "2.0", "xmlns:feedweir", namespaceFor(entries))
	out.open("head")
	out.open("title")
	out.put(xml.CharData("feedweir subscriptions"))
	out.close("title")
	out.close("head")
	out.open("body")
	for _, entry := range entries {
		out.enter(entry.Folder)
		out.open("outline", "type", "rss", "text", entry.Title, "title", entry.Title, "xmlUrl", entry.URL, "htmlUrl", entry.SiteURL, "feedweir:source", entry.Source)
		out.close("outline")
	}
	out.enter(nil)
	out.close("body")
	out.close("opml")
	out.put(xml.CharData("\n"))
	return errors.Join(out.err, out.encoder.Flush())
}

// namespaceFor returns "" if no entry has an attribute of ours. OPML 2.0 allows
// other attributes only in a namespace, and has readers ignore those.
func namespaceFor(entries []Entry) string {
	if slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Source != "" }) {
		return "urn:feedweir:opml"
	}
	return ""
}

// A writer keeps its first error, and does nothing after it.
type writer struct {
	encoder *xml.Encoder
	folder  []string
	err     error
}

func (w *writer) put(token xml.Token) {
	if w.err == nil {
		w.err = w.encoder.EncodeToken(token)
	}
}

// open takes attributes as names and values in turn, and leaves out empty ones.
func (w *writer) open(name string, attributes ...string) {
	element := xml.StartElement{Name: xml.Name{Local: name}}
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			element.Attr = append(element.Attr, xml.Attr{Name: xml.Name{Local: pair[0]}, Value: pair[1]})
		}
	}
	w.put(element)
}

func (w *writer) close(name string) { w.put(xml.EndElement{Name: xml.Name{Local: name}}) }

func (w *writer) enter(folder []string) {
	shared := 0
	for shared < min(len(folder), len(w.folder)) && folder[shared] == w.folder[shared] {
		shared++
	}
	for range w.folder[shared:] {
		w.close("outline")
	}
	for _, name := range folder[shared:] {
		w.open("outline", "text", name, "title", name)
	}
	w.folder = folder
}
