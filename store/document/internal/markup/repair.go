package markup

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"feedweir/store/document/internal/patch"
)

// Limits on a document.
const (
	MaxDepth   = 256
	MaxAttrs   = 256
	maxName    = 1024    // bytes; a longer one is taken for text
	maxProlog  = 1 << 20 // bytes before the root
	maxOrphans = 100_000 // each costs a search of the open elements
)

// Reasons to refuse a document.
var (
	ErrNoRoot = errors.New("no feed element")
	ErrHTML   = errors.New("an HTML page")
	ErrDepth  = fmt.Errorf("nested more than %d deep", MaxDepth)

	errAttrs      = fmt.Errorf("more than %d attributes on an element", MaxAttrs)
	errOrphans    = fmt.Errorf("more than %d end tags that close nothing", maxOrphans)
	errUnbalanced = errors.New("tags do not pair up")
)

// A Keep says what is left of the element that a document is cut off in.
type Keep int

// The choices, as depths below the feed or channel.
const (
	KeepNothing Keep = iota
	KeepWholeChildren
)

// Repair returns the feed in src, which is UTF-8, as well-formed XML of at most
// limit bytes. That is src itself if nothing is wrong with it. If src is cut
// off, the result keeps the whole children of the feed or channel.
func Repair(src []byte, limit int, keep Keep) (out []byte, truncated bool, err error) {
	src = dropForbidden(src)
	out, truncated, err = newRepairer(src, limit, nil).run(keep)
	if !errors.Is(err, errUnbalanced) && !errors.Is(err, ErrDepth) {
		return out, truncated, err
	}
	// Only a whole pass can tell which elements never end; the next ends them in the right place.
	unclosed := map[int]bool{}
	out, truncated, err = newRepairer(src, limit, unclosed).run(keep)
	if err != nil || len(unclosed) == 0 {
		return out, truncated, err
	}
	return newRepairer(src, limit, unclosed).run(keep)
}

type repairer struct {
	Scanner
	out      *patch.Buffer
	soup     bool         // tags do not pair up, so guessing at missing ones can do no harm
	unclosed map[int]bool // where the elements start that are known to lack an end tag
	open     []element
	names    namespaces
	missing  map[string]bool // prefixes used without a declaration
	entities map[string]string
	orphans  int
	searched int // how far nestedCDATA has looked
	rootEnd  int // where the root's last end tag starts, if the input ends with one
}

type element struct {
	name     []byte
	start    int // in the input
	offset   int // in the output
	swallows bool
}

func newRepairer(src []byte, limit int, unclosed map[int]bool) *repairer {
	return &repairer{
		Scanner: Scan(src, 0), out: patch.New(src, limit), soup: unclosed != nil, unclosed: unclosed,
		names: newNamespaces(), missing: map[string]bool{}, entities: map[string]string{},
	}
}

func (r *repairer) run(keep Keep) (out []byte, truncated bool, err error) {
	if err := r.prolog(); err != nil {
		return nil, false, err
	}
	root := r.out.Offset(r.Start)
	tail := max(0, len(r.Src)-maxTextField)
	if at := bytes.LastIndex(r.Src[tail:], endTagOf(r.Name)); at >= 0 {
		r.rootEnd = tail + at
	}
	for more := true; more; more = len(r.open) > 0 && r.Next() {
		if err := r.token(); err != nil {
			return nil, false, err
		}
	}
	r.epilog()
	if err := r.out.Err(); err != nil {
		return nil, false, err
	}
	truncated = len(r.open) > 0
	out, err = r.declareMissing(r.closeCut(r.out.Bytes(), keep), root)
	return out, truncated, err
}

func (r *repairer) token() error {
	switch r.Kind {
	case StartTag:
		if err := r.startTag(); err != nil {
			return err
		}
	case EndTag:
		if err := r.endTag(); err != nil {
			return err
		}
	case Text, Stray:
		r.text(r.Start, r.End, 0)
	case CDATA:
		r.nestedCDATA()
	case Comment, Instruction:
		if !r.validAside() {
			r.drop()
		}
	case Directive:
		r.drop()
	case Cut:
		r.unfinished()
	}
	return r.out.Err()
}

func (r *repairer) drop() { r.out.Replace(r.Start, r.End, "") }

func (r *repairer) startTag() error {
	if len(r.Attrs) > MaxAttrs {
		return errAttrs
	}
	if r.soup && r.startsEntry() {
		r.closeTo(r.frameDepth())
	} else if r.soup && r.endsUnclosedField() {
		r.closeTo(r.fieldDepth())
	}
	if len(r.open) == MaxDepth {
		return ErrDepth
	}
	r.open = append(r.open, element{name: r.Name, start: r.Start, offset: r.out.Offset(r.Start)})
	r.open[len(r.open)-1].swallows = r.soup && r.swallows()
	r.attributes()
	if len(r.missing) > MaxAttrs {
		return errAttrs
	}
	if !r.Empty && r.soup && r.lacksSlash() {
		r.out.Replace(r.End-1, r.End, "/>")
		r.Empty = true
	}
	if r.Empty {
		r.pop()
	} else if len(r.open) == r.fieldDepth()+1 {
		r.escapeTextField()
	}
	return nil
}

func (r *repairer) endTag() error {
	at := len(r.open) - 1
	if !r.soup && !bytes.Equal(r.open[at].name, r.Name) {
		return errUnbalanced
	}
	for at >= 0 && !bytes.EqualFold(r.open[at].name, r.Name) {
		at--
	}
	if at < 0 {
		r.orphans++
		if r.orphans > maxOrphans {
			return errOrphans
		}
		r.drop()
		return nil
	}
	r.closeTo(at + 1)
	if at == 0 && r.entryFollows() {
		r.drop()
		return nil
	}
	if name := r.open[at].name; r.sloppy || r.Empty || len(r.Attrs) > 0 || !bytes.Equal(name, r.Name) {
		r.out.Replace(r.Start, r.End, "</"+string(name)+">")
	}
	r.pop()
	return nil
}

// closeTo writes end tags before the current token until depth elements are open.
func (r *repairer) closeTo(depth int) {
	for len(r.open) > depth {
		last := r.open[len(r.open)-1]
		if len(r.unclosed) < maxOrphans {
			r.unclosed[last.start] = true
		}
		r.out.Replace(r.Start, r.Start, "</"+string(last.name)+">")
		r.pop()
	}
}

func (r *repairer) pop() {
	r.names.leave(len(r.open))
	r.open = r.open[:len(r.open)-1]
}

// frameDepth counts the open elements that hold entries: the root and a channel.
func (r *repairer) frameDepth() int {
	if len(r.open) > 1 {
		if _, local := SplitName(r.open[1].name); bytes.EqualFold(local, []byte("channel")) {
			return 2
		}
	}
	return min(len(r.open), 1)
}

// closeCut drops the element that the input ended in, and closes its frame.
func (r *repairer) closeCut(out []byte, keep Keep) []byte {
	depth := min(r.frameDepth()+int(keep), len(r.open))
	if depth < len(r.open) {
		out = out[:r.open[depth].offset]
	}
	for _, e := range slices.Backward(r.open[:depth]) {
		out = append(slices.Clip(out), "</"+string(e.name)+">"...)
	}
	return out
}

// declareMissing declares on the root, at out[root:], each prefix that the publisher did not.
func (r *repairer) declareMissing(out []byte, root int) ([]byte, error) {
	if len(r.missing) == 0 {
		return out, nil
	}
	tag := Scan(out, root)
	tag.Next()
	if len(tag.Attrs)+len(r.missing) > MaxAttrs {
		return nil, errAttrs
	}
	var declarations []byte
	for _, prefix := range slices.Sorted(maps.Keys(r.missing)) {
		uri := "urn:undeclared:" + url.QueryEscape(prefix)
		if known := vocabularies[prefix]; known != nil {
			uri = known[0]
		}
		declarations = fmt.Appendf(declarations, ` xmlns:%s="%s"`, prefix, uri)
	}
	at := root + len("<") + len(tag.Name)
	return slices.Concat(out[:at], declarations, out[at:]), nil
}
