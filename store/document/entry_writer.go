package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"feedweir/store/document/internal/markup"
)

// writtenNamespaces are those that a converted entry may use, by prefix.
var writtenNamespaces = map[string]string{
	"atom":    markup.AtomNamespace,
	"content": "http://purl.org/rss/1.0/modules/content/",
	"dc":      "http://purl.org/dc/elements/1.1/",
	"itunes":  "http://www.itunes.com/dtds/podcast-1.0.dtd",
	"media":   "http://search.yahoo.com/mrss/",
	"podcast": "https://podcastindex.org/namespace/1.0",
	"rdf":     markup.RDFNamespace,
}

// An entryWriter writes XML, and notes the namespaces that it uses.
// Attributes are names and values in turn, and empty ones are left out.
type entryWriter struct {
	text []byte
	used map[string]string
}

func newEntryWriter(namespace string) *entryWriter {
	return &entryWriter{used: map[string]string{"": namespace}}
}

func (w *entryWriter) use(name string) string {
	if prefix, _, _ := strings.Cut(name, ":"); prefix != name && writtenNamespaces[prefix] != "" {
		w.used[prefix] = writtenNamespaces[prefix]
	}
	return name
}

func (w *entryWriter) tag(name string, attributes []string, end string) {
	w.text = append(append(w.text, '<'), w.use(name)...)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			w.text = fmt.Appendf(w.text, ` %s="%s"`, w.use(pair[0]), markup.Escape(pair[1]))
		}
	}
	w.text = append(w.text, end...)
}

func (w *entryWriter) open(name string, attributes ...string) { w.tag(name, attributes, ">") }

func (w *entryWriter) close(name string) { w.text = fmt.Appendf(w.text, "</%s>", name) }

// element writes a text, even an empty one.
func (w *entryWriter) element(name, text string, attributes ...string) {
	w.open(name, attributes...)
	w.text = append(w.text, markup.Escape(text)...)
	w.close(name)
}

// field writes a text, if there is one.
func (w *entryWriter) field(name, text string, attributes ...string) {
	if text != "" {
		w.element(name, text, attributes...)
	}
}

// link writes an empty element, if its first attribute has a value.
func (w *entryWriter) link(name string, attributes ...string) {
	if attributes[1] != "" {
		w.tag(name, attributes, "/>")
	}
}

func (w *entryWriter) atomAuthors(prefix string, authors []Author) {
	for _, author := range authors {
		w.open(prefix + "author")
		w.element(prefix+"name", cmp.Or(author.Name, author.URL))
		w.field(prefix+"uri", author.URL)
		w.close(prefix + "author")
	}
}

func (w *entryWriter) fragment(format Format) Fragment {
	return Fragment{Format: format, Bytes: w.text, Scope: scope{Namespaces: w.used}}
}
