package markup

import (
	"bytes"
	"regexp"
	"strings"
)

// Declaration begins a document in UTF-8.
const Declaration = `<?xml version="1.0" encoding="UTF-8"?>`

const (
	byteOrderMark = "\uFEFF"
	maxEntities   = 4096
	maxEntitySize = 4096
)

var (
	goodDeclaration = regexp.MustCompile(`^<\?xml\s+version\s*=\s*("1\.0"|'1\.0')` +
		`(\s+encoding\s*=\s*(?i:"utf-8"|'utf-8'))?(\s+standalone\s*=\s*("(yes|no)"|'(yes|no)'))?\s*\?>$`)
	goodDoctype = regexp.MustCompile(`^<!DOCTYPE\s+(rss|feed|rdf:RDF)(\s+(SYSTEM|PUBLIC\s+"[-\w ./:+]*")\s+"https?://[-\w./]*")?\s*>$`)
	entity      = regexp.MustCompile(`^<!ENTITY\s+([-\w.]+)\s+("[^"]*"|'[^']*')\s*>$`)
)

// prolog moves to the root element. Of what comes before, it keeps whitespace,
// comments, instructions and a plain DOCTYPE, after a declaration of UTF-8.
func (r *repairer) prolog() error {
	if hasPrefix(r.Src, byteOrderMark) {
		r.End = len(byteOrderMark)
	}
	start := r.End
	declaration, err := r.findRoot()
	if err != nil {
		return err
	}
	root := r.Start
	r.End = start
	if declaration >= 0 {
		r.End = declaration
		r.Next()
		if declaration > start {
			r.out.Replace(start, declaration, "")
		}
		if r.End-r.Start > maxEntitySize || !goodDeclaration.Match(r.Raw()) {
			r.out.Replace(r.Start, r.End, Declaration)
		}
	}
	for doctype := false; r.Next() && r.Start < root; {
		short := r.Kind == Directive && r.End-r.Start <= maxEntitySize
		switch {
		case r.ignorable():
		case short && !doctype && goodDoctype.Match(r.Raw()):
			doctype = true
		case short:
			r.defineEntity()
			fallthrough
		default:
			r.drop()
		}
	}
	return nil
}

// Redeclare makes the declaration that Repair wrote name an encoding, unless that is empty.
func Redeclare(repaired []byte, encoding string) []byte {
	if encoding == "" || !hasPrefix(bytes.TrimPrefix(repaired, []byte(byteOrderMark)), Declaration) {
		return repaired
	}
	return bytes.Replace(repaired, []byte("UTF-8"), []byte(encoding), 1)
}

// findRoot moves to the first element that can be a feed, and returns the
// position of the XML declaration before it, or -1.
func (r *repairer) findRoot() (declaration int, err error) {
	declaration = -1
	err = ErrNoRoot
	page := false
	for r.Next() && r.Start <= maxProlog {
		raw := r.Raw()
		switch r.Kind {
		case Instruction:
			if declaration < 0 && hasPrefix(bytes.ToLower(raw[:min(len(raw), 6)]), "<?xml") && raw[len("<?xml")] != '-' {
				declaration = r.Start
			}
		case Directive:
			page = page || bytes.EqualFold(raw[:min(len(raw), 14)], []byte("<!doctype html"))
		case Text:
			// Bare HTML tags around a feed are a wrapper; with text they are a page.
			if page && !IsBlank(raw) {
				return 0, ErrHTML
			}
		case StartTag:
			switch _, local := SplitName(r.Name); strings.ToLower(string(local)) {
			case "rss", "feed", "rdf":
				return declaration, nil
			case "html", "pre", "textarea", "script":
				page = true
				err = ErrHTML
			case "div", "p", "h1":
				err = ErrHTML
			}
		}
	}
	return 0, err
}

// defineEntity learns an entity that is plain text. Entries must stand without
// their DTD, so references are expanded; no reader gets a DTD that could reach
// for a file or expand without bound.
func (r *repairer) defineEntity() {
	match := entity.FindSubmatch(r.Raw())
	if match == nil || len(r.entities) == maxEntities {
		return
	}
	var value []byte
	for rest := match[2][1 : len(match[2])-1]; len(rest) > 0 && len(value) <= maxEntitySize; {
		size := 1
		if rest[0] != '&' {
			value = append(value, escaper.Replace(string(rest[:1]))...)
		} else if fixed, n, ok := r.reference(rest); ok {
			value = append(value, rest[:n]...)
			size = n
		} else {
			value = append(value, fixed...)
			size = n
		}
		rest = rest[size:]
	}
	if len(value) <= maxEntitySize {
		r.entities[string(match[1])] = string(value)
	}
}

// epilog drops everything from the first junk after the root.
func (r *repairer) epilog() {
	for r.Next() {
		if !r.ignorable() {
			r.out.Replace(r.Start, len(r.Src), "")
			return
		}
	}
}

// ignorable reports whether the current token may stand outside the root.
func (r *repairer) ignorable() bool {
	return r.Kind == Text && IsBlank(r.Raw()) || (r.Kind == Comment || r.Kind == Instruction) && r.validAside()
}
