package document

import (
	"bytes"

	"feedweir/store/document/internal/markup"
)

// maxField is how much of an element's text is kept for reading. Ids that differ
// only further on are told apart as repeated ids are.
const maxField = 16 << 10

// digest reads the current element to its end, and leaves its characters in x.text.
// The sum is blind to prefixes, comments, the order of attributes, the way
// characters are escaped and the amount of whitespace.
func (x *indexer) digest() Sum {
	x.text = x.text[:0]
	depth := x.Depth
	for more := true; more; more = x.Next() && x.Depth >= depth {
		switch x.Kind {
		case markup.StartTag:
			x.tags++
			x.inherit()
			attrs := x.attrSum()
			_, local := markup.SplitName(x.Name)
			x.elements.structure('<', x.namespaceID(x.Name), attrs[:], local)
		case markup.EndTag:
			x.elements.structure('>')
		default:
			x.digestText()
		}
	}
	return x.elements.sum()
}

// namespaceID is blind to how the format's own namespace is spelled.
func (x *indexer) namespaceID(name []byte) []byte {
	if space := x.Namespace(name); space.ID != x.core {
		return space.ID[:]
	}
	return nil
}

func (x *indexer) digestText() {
	for piece := range x.Pieces(x.room[:]) {
		x.elements.text(piece)
		x.text = append(x.text, piece[:min(len(piece), maxField-len(x.text))]...)
	}
}

// attrSum digests the current tag's attributes, except those that only set a scope.
func (x *indexer) attrSum() (sum Sum) {
	for _, a := range x.Attrs {
		if _, declaration := a.Declares(); declaration || string(a.Name) == "xml:base" || string(a.Name) == "xml:lang" {
			continue
		}
		if _, local, qualified := bytes.Cut(a.Name, []byte(":")); qualified {
			x.attrs.structure(':', x.Namespace(a.Name).ID[:], local)
		} else {
			x.attrs.structure('=', a.Name)
		}
		x.attrs.text(markup.Unescape(a.Value))
		sum.add(x.attrs.sum())
	}
	return sum
}
