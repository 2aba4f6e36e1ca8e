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
	out, truncated, err = newRepairer(src, limit, false).run(keep)
	if errors.Is(err, errUnbalanced) || errors.Is(err, ErrDepth) {
		return newRepairer(src, limit, true).run(keep)
	}
	return out, truncated, err
}

type repairer struct {
	Scanner
	out      *patch.Buffer
	soup     bool // tags do not pair up, so guessing at missing ones can do no harm
	open     []element
	names    namespaces
	missing  map[string]bool // prefixes used without a declaration
	entities map[string]string
	orphans  int
}

type element struct {
	name   []byte
	offset int // in the output
}

func newRepairer(src []byte, limit int, soup bool) *repairer {
	return &repairer{
		Scanner: Scan(src, 0), out: patch.New(src, limit), soup: soup,
		names: newNamespaces(), missing: map[string]bool{}, entities: map[string]string{},
	}
}

func (r *repairer) run(keep Keep) (out []byte, truncated bool, err error) {
	if err := r.prolog(); err != nil {
		return nil, false, err
	}
	root := r.out.Offset(r.Start)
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
	case Comment, Instruction:
		if !r.validAside() {
			r.drop()
		}
	case Directive, Cut:
		r.drop()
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
	}
	if len(r.open) == MaxDepth {
		return ErrDepth
	}
	r.open = append(r.open, element{r.Name, r.out.Offset(r.Start)})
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
		if r.orphans++; r.orphans > maxOrphans {
			return errOrphans
		}
		r.drop()
		return nil
	}
	r.closeTo(at + 1)
	if name := r.open[at].name; r.sloppy || r.Empty || len(r.Attrs) > 0 || !bytes.Equal(name, r.Name) {
		r.out.Replace(r.Start, r.End, "</"+string(name)+">")
	}
	r.pop()
	return nil
}

// closeTo writes end tags before the current token until depth elements are open.
func (r *repairer) closeTo(depth int) {
	for len(r.open) > depth {
		r.out.Replace(r.Start, r.Start, "</"+string(r.open[len(r.open)-1].name)+">")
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

// startsEntry reports whether the current tag can only be a child of the frame.
func (r *repairer) startsEntry() bool {
	if len(r.open) == 0 || r.Empty {
		return false
	}
	if _, root := SplitName(r.open[0].name); string(root) == "feed" {
		return string(r.Name) == "entry"
	}
	return string(r.Name) == "item"
}

// lacksSlash reports whether the current tag is of an element that has no content,
// and is left open to swallow its siblings.
func (r *repairer) lacksSlash() bool {
	switch _, local := SplitName(r.Name); string(bytes.ToLower(local)) {
	case "area", "br", "col", "embed", "hr", "img", "input", "meta", "param", "track", "wbr", "cloud", "enclosure", "thumbnail":
	case "link", "image":
		if _, found := r.Attr("href"); !found {
			return false
		}
	default:
		return false
	}
	return !hasPrefix(r.Src[r.skipSpace(r.End):], "</"+string(r.Name))
}
