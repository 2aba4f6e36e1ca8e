package markup

import "iter"

// A Walker reads the output of Repair, and knows depth and namespaces.
// A tag that closes itself is followed by an EndTag of no length.
type Walker struct {
	Scanner
	Depth int // open elements, counting that of a StartTag but not that of an EndTag
	names namespaces
}

// Walk returns a walker that stands on the start tag of src's root.
func Walk(src []byte) *Walker {
	w := &Walker{Scanner: Scan(src, 0), names: newNamespaces()}
	for w.Depth == 0 {
		if !w.Next() {
			break
		}
	}
	return w
}

// Next moves to the next token, if there is one.
func (w *Walker) Next() bool {
	if w.Kind == StartTag && w.Empty {
		w.Kind = EndTag
		w.Start = w.End
	} else if !w.Scanner.Next() {
		return false
	}
	switch w.Kind {
	case StartTag:
		w.Depth++
		for _, a := range w.Attrs {
			if prefix, ok := a.Declares(); ok {
				w.names.bind(string(prefix), string(Unescape(a.Value)), w.Depth)
			}
		}
	case EndTag:
		w.names.leave(w.Depth)
		w.Depth--
	}
	return true
}

// Content visits the tokens directly within the current element, and stops on
// its end tag. What the caller leaves unread of a child is skipped.
func (w *Walker) Content() iter.Seq[Kind] {
	return func(yield func(Kind) bool) {
		for depth := w.Depth; w.Next() && w.Depth >= depth; {
			if !yield(w.Kind) {
				return
			}
			w.Leave(depth + 1)
		}
	}
}

// Leave moves to the end tag of the open element at depth, if there is one.
func (w *Walker) Leave(depth int) {
	for w.Depth >= depth {
		if !w.Next() {
			return
		}
	}
}

// Jump goes from a start tag to the end of its element, which is known to be at end.
func (w *Walker) Jump(end int) {
	w.names.leave(w.Depth)
	w.Depth--
	w.Kind = EndTag
	w.Start = end
	w.End = end
}

// Rewind goes back to the start tag at start, of an element at depth that the walker has not moved past.
func (w *Walker) Rewind(start, depth int) {
	w.names.leave(depth)
	w.Kind = Text
	w.End = start
	w.Depth = depth - 1
	w.Next()
}

// Namespace returns the declaration that a name's prefix refers to.
func (w *Walker) Namespace(name []byte) *Binding {
	prefix, _ := SplitName(name)
	if b := w.names.byPrefix[string(prefix)]; b != nil {
		return b
	}
	return w.names.declared[0]
}

// Attr finds an attribute of the current start tag by its local name.
func (s *Scanner) Attr(local string) (Attr, bool) {
	for _, a := range s.Attrs {
		if prefix, name := SplitName(a.Name); string(name) == local && string(prefix) != "xmlns" {
			return a, true
		}
	}
	return Attr{}, false
}
