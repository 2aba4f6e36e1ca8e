package document

import (
	"fmt"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"feedweir/store/document/internal/markup"
)

// A Body is a well-formed document, and the positions of its parts. It is in
// UTF-8 unless it has a Charset. It is immutable. The fields after Bytes are exported only to be stored.
type Body struct {
	Format Format  `cbor:"1,keyasint,omitempty"`
	Bytes  []byte  `cbor:"2,keyasint,omitempty"`
	Spans  []span  `cbor:"3,keyasint,omitempty"` // of the entries
	Marks  []mark  `cbor:"4,keyasint,omitempty"` // in order
	Scopes []scope `cbor:"5,keyasint,omitempty"`

	// Charset is set if the publisher's bytes were left undecoded. We read them as that.
	Charset string `cbor:"6,keyasint,omitempty"`
	// HeaderCharset is the label in the Content-Type that undecoded bytes came with.
	HeaderCharset string `cbor:"7,keyasint,omitempty"`

	Authors    []Author `cbor:"8,keyasint,omitempty"` // the feed's, in formats whose entries inherit them
	IDSuffixes []uint64 `cbor:"9,keyasint,omitempty"` // none, or one for each entry
}

type span struct {
	_          struct{} `cbor:",toarray"`
	Start, End int
	Scope      int // index in Scopes; unused in JSON
}

// A mark is a part of the frame that Splice or WithLinks must find.
type mark struct {
	_    struct{} `cbor:",toarray"`
	Kind markKind
	Span span
}

// The values of markKind are stored.
type markKind uint8

const (
	headMark    markKind = iota // our links go after it: the feed's start tag, or JSON's first value
	tailMark                    // where entries go when there are none
	selfMark                    // a self link, or the value of feed_url
	historyMark                 // an element of RFC 5005, or the value of next_url
	seqMark                     // RDF's table of contents
	nextMark                    // a link to the next page
)

// A scope is what an element inherits from those around it.
type scope struct {
	Namespaces map[string]string `cbor:"1,keyasint,omitempty"` // by prefix
	Base       string            `cbor:"2,keyasint,omitempty"`
	Lang       string            `cbor:"3,keyasint,omitempty"`
}

// A Fragment is an entry that can stand in any document of its format.
type Fragment struct {
	Format Format `cbor:"1,keyasint,omitempty"`
	Bytes  []byte `cbor:"2,keyasint,omitempty"`
	Scope  scope  `cbor:"3,keyasint,omitempty"` // only the namespaces that Bytes uses

	Charset  string   `cbor:"4,keyasint,omitempty"` // as in Body
	Authors  []Author `cbor:"5,keyasint,omitempty"` // its feed's, for when it names none
	IDSuffix uint64   `cbor:"6,keyasint,omitempty"` // set if other entries have its id
}

// Len returns the number of entries.
func (b Body) Len() int { return len(b.Spans) }

// Entry returns the entry at index i. It shares the body's memory.
func (b Body) Entry(i int) Fragment {
	at := b.Spans[i]
	f := Fragment{Format: b.Format, Bytes: slices.Clip(b.Bytes[at.Start:at.End]), Authors: b.Authors}
	if b.Charset != "" && !isASCII(f.Bytes) {
		f.Charset = b.Charset
	}
	if i < len(b.IDSuffixes) {
		f.IDSuffix = b.IDSuffixes[i]
	}
	if b.Format == JSON {
		return f
	}
	around := b.Scopes[at.Scope]
	f.Scope = scope{Namespaces: map[string]string{}, Base: around.Base, Lang: around.Lang}
	for w := markup.Walk(f.Bytes); w.Depth > 0; w.Next() {
		if w.Kind != markup.StartTag {
			continue
		}
		for name := range qualifiedNames(w) {
			prefix, _ := markup.SplitName(name)
			if _, known := f.Scope.Namespaces[string(prefix)]; !known && string(prefix) != "xml" && w.Namespace(name).Depth == 0 {
				f.Scope.Namespaces[string(prefix)] = around.Namespaces[string(prefix)]
			}
		}
	}
	return f
}

// find returns the index of the first mark of a kind, or -1.
func (b Body) find(kind markKind) int {
	return slices.IndexFunc(b.Marks, func(m mark) bool { return m.Kind == kind })
}

// Empty returns a minimal feed with no entries, or the zero Body for no format.
func Empty(format Format, title, id string) Body {
	var text string
	t := markup.Escape(title)
	i := markup.Escape(id)
	switch format {
	case RSS:
		text = fmt.Sprintf(`<rss version="2.0"><channel><title>%s</title><link>%s</link><description>%[1]s</description>`+
			"\n</channel></rss>", t, i)
	case RDF:
		text = fmt.Sprintf(`<rdf:RDF xmlns:rdf="%[3]s" xmlns="%[4]s"><channel rdf:about="%[2]s"><title>%[1]s</title><link>%[2]s</link>`+
			"<description>%[1]s</description><items><rdf:Seq/></items></channel>\n</rdf:RDF>", t, i, markup.RDFNamespace, markup.RSS1Namespace)
	case Atom:
		// Atom demands a date, and a fixed one keeps the page the same for ever.
		text = fmt.Sprintf(`<feed xmlns="%s"><title>%s</title><id>%s</id><updated>1970-01-01T00:00:00Z</updated>`+
			"\n</feed>", markup.AtomNamespace, t, i)
	case JSON:
		text = fmt.Sprintf(`{"version":"https://jsonfeed.org/version/1.1","title":%s,"items":[]}`, jsonString(title))
	}
	if format != JSON {
		text = markup.Declaration + "\n" + text
	}
	return frameOf(text)
}

// frameOf indexes a document that this package wrote.
func frameOf(text string) Body {
	doc, err := Parse([]byte(text+"\n"), Source{})
	if err != nil {
		return Body{}
	}
	return doc.Body
}

// jsonString quotes s. Unlike encoding/json, it keeps bytes that are not UTF-8.
func jsonString(s string) string {
	if utf8.ValidString(s) {
		return string(marshal(s))
	}
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		if c < ' ' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\u%04x`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}

// ContentType returns the header to serve the document with.
func (b Body) ContentType() string {
	if b.Charset == "" {
		return b.Format.ContentType()
	}
	mediaType, _, _ := strings.Cut(b.Format.ContentType(), ";")
	if b.HeaderCharset == "" {
		return mediaType
	}
	return mime.FormatMediaType(mediaType, map[string]string{"charset": b.HeaderCharset})
}
