package markup

import (
	"crypto/sha256"
	"strings"
)

// Namespaces that feedweir writes.
const (
	AtomNamespace = "http://www.w3.org/2005/Atom"
	RDFNamespace  = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
	RSS1Namespace = "http://purl.org/rss/1.0/"
	xmlNamespace  = "http://www.w3.org/XML/1998/namespace"
)

// vocabularies lists namespaces under their usual prefixes, the standard spelling first.
var vocabularies = map[string][]string{
	"admin":   {"http://webns.net/mvcb/"},
	"app":     {"http://www.w3.org/2007/app", "http://purl.org/atom/app#"},
	"at":      {"http://purl.org/atompub/tombstones/1.0"},
	"atom":    {AtomNamespace, "http://purl.org/atom/ns#"},
	"content": {"http://purl.org/rss/1.0/modules/content/"},
	"dc":      {"http://purl.org/dc/elements/1.1/"},
	"dcterms": {"http://purl.org/dc/terms/"},
	"enc":     {"http://purl.oclc.org/net/rss_2.0/enc#"},
	"fh":      {"http://purl.org/syndication/history/1.0"},
	"itunes":  {"http://www.itunes.com/dtds/podcast-1.0.dtd"},
	"media":   {"http://search.yahoo.com/mrss/"},
	"podcast": {"https://podcastindex.org/namespace/1.0", "https://github.com/Podcastindex-org/podcast-namespace/blob/main/docs/1.0.md"},
	"rdf":     {RDFNamespace},
	"rss":     {RSS1Namespace, "http://my.netscape.com/rdf/simple/0.9/", "http://channel.netscape.com/rdf/simple/0.9/"},
	"sy":      {"http://purl.org/rss/1.0/modules/syndication/"},
	"wfw":     {"http://wellformedweb.org/CommentAPI/"},
	"xhtml":   {"http://www.w3.org/1999/xhtml"},
	"xml":     {xmlNamespace},
}

// usualPrefixes is vocabularies inverted, by looseURI.
var usualPrefixes = func() map[string]string {
	prefixes := map[string]string{}
	for prefix, uris := range vocabularies {
		for _, uri := range uris {
			prefixes[looseURI(uri)] = prefix
		}
	}
	return prefixes
}()

// looseURI evens out the ways in which publishers misspell a namespace.
func looseURI(uri string) string {
	uri = strings.ToLower(strings.Trim(uri, Space+"/#"))
	return strings.TrimPrefix(strings.TrimPrefix(uri, "https://"), "http://")
}

// A Binding is a namespace declaration.
type Binding struct {
	Prefix, URI string
	Usual       string   // the usual prefix of a known namespace
	ID          [16]byte // stands for URI, which may be long, in digests
	Depth       int      // of the declaring element; 0 if there is none
	hidden      *Binding
}

// namespaces holds the declarations in scope.
type namespaces struct {
	byPrefix map[string]*Binding
	declared []*Binding
}

// These two hold in every document. Nothing changes them.
var (
	noBinding  = newBinding("", "", 0)
	xmlBinding = newBinding("xml", xmlNamespace, 0)
)

func newBinding(prefix, uri string, depth int) *Binding {
	id := sha256.Sum256([]byte(uri))
	return &Binding{Prefix: prefix, URI: uri, Usual: usualPrefixes[looseURI(uri)], ID: [16]byte(id[:]), Depth: depth}
}

func newNamespaces() namespaces {
	return namespaces{map[string]*Binding{"": noBinding, "xml": xmlBinding}, []*Binding{noBinding, xmlBinding}}
}

func (n *namespaces) bind(prefix, uri string, depth int) {
	b := newBinding(prefix, uri, depth)
	b.hidden = n.byPrefix[prefix]
	n.byPrefix[prefix] = b
	n.declared = append(n.declared, b)
}

// leave ends the scope of the declarations at depth.
func (n *namespaces) leave(depth int) {
	for last := len(n.declared) - 1; n.declared[last].Depth >= depth; last-- {
		if b := n.declared[last]; b.hidden != nil {
			n.byPrefix[b.Prefix] = b.hidden
		} else {
			delete(n.byPrefix, b.Prefix)
		}
		n.declared = n.declared[:last]
	}
}

// Declares returns the prefix that a declares, if it is a namespace declaration.
func (a Attr) Declares() (prefix []byte, ok bool) {
	if hasPrefix(a.Name, "xmlns:") {
		return a.Name[len("xmlns:"):], true
	}
	return nil, string(a.Name) == "xmlns"
}
