package document

import (
	"cmp"
	"maps"
	"math"
	"strings"

	"feedweir/store/document/internal/markup"
	"feedweir/store/document/internal/patch"
)

// WithIDOf returns the entry under the id by which readers knew an earlier one:
// its id, else its link. It returns f itself if that is no change, or if earlier
// has neither. The two may differ in format.
func (f Fragment) WithIDOf(earlier Fragment) Fragment {
	was := earlier.decoded().facts()
	f.IDSuffix = cmp.Or(earlier.IDSuffix, f.IDSuffix)
	if now := f.facts(); f.Format == RSS && earlier.Format == RSS && was.id == "" && now.id == "" {
		return f.withLink(was.link, now)
	}
	return f.withID(was.knownAs(), was.permalink)
}

// withLink stands in for withID where neither item has a guid. To add one would make
// the item new to rss2email, which knows it by its text, and to newsboat. So it takes
// the earlier link, if that differs only in its query and so leads to the same page.
func (f Fragment) withLink(link string, now entryFacts) Fragment {
	page, _, _ := strings.Cut(link, "?")
	if pageNow, _, _ := strings.Cut(now.link, "?"); page == "" || page != pageNow || link == now.link {
		return f
	}
	name := prefixOf(startTag(f.Bytes).Name) + "link"
	out := patch.New(f.Bytes, math.MaxInt)
	out.Replace(now.linkAt.Start, now.linkAt.End, "<"+name+">"+f.escape(link)+"</"+name+">")
	f.Bytes = out.Bytes()
	return f
}

// WithID returns the entry under another id. A link that its old id stood for stays its link.
func (f Fragment) WithID(id string) Fragment {
	if id != "" {
		f.IDSuffix = 0
	}
	return f.withID(id, false)
}

func (f Fragment) withID(id string, permalink bool) Fragment {
	now := f.facts()
	if id == "" || id == now.knownAs() || f.Charset != "" && id == f.decoded().facts().knownAs() {
		return f
	}
	return f.setID(id, permalink, now)
}

func (f Fragment) setID(id string, permalink bool, now entryFacts) Fragment {
	out := patch.New(f.Bytes, math.MaxInt)
	if f.Format == JSON {
		setJSONID(out, jsonRoot(f.Bytes), f.escape(id))
		f.Bytes = out.Bytes()
		return f
	}
	tag := startTag(f.Bytes)
	text := f.escape(id)
	if about, found := tag.Attr("about"); found {
		out.Replace(about.ValueStart, about.ValueStart+len(about.Value), text)
	} else if f.Format == RDF {
		at := len("<") + len(tag.Name)
		out.Replace(at, at, ` rdf:about="`+text+`"`)
		f.Scope.Namespaces = maps.Collect(maps.All(f.Scope.Namespaces))
		f.Scope.Namespaces["rdf"] = cmp.Or(f.Scope.Namespaces["rdf"], markup.RDFNamespace)
	}
	element := func(name, attrs, text string) string {
		name = prefixOf(tag.Name) + name
		return "<" + name + attrs + ">" + text + "</" + name + ">"
	}
	var fields string
	switch {
	case f.Format == Atom:
		fields = element("id", "", text)
	case f.Format == RSS && permalink:
		fields = element("guid", "", text)
	case f.Format == RSS:
		fields = element("guid", ` isPermaLink="false"`, text)
	}
	if f.Format != Atom && now.link == "" && now.permalink && isWebAddress(now.id) {
		fields += element("link", "", markup.Escape(now.id))
	}
	if tag.Empty {
		out.Replace(tag.End-len("/>"), tag.End, ">"+fields+"</"+string(tag.Name)+">")
	} else {
		out.Replace(tag.End, tag.End, fields)
	}
	for _, at := range now.ids {
		removeElement(out, at.Start, at.End)
	}
	f.Bytes = out.Bytes()
	return f
}

func setJSONID(out *patch.Buffer, item jsonValue, quoted string) {
	comma := ""
	found := false
	for name, v := range item.children() {
		comma = ","
		if name == "id" {
			out.Replace(v.Index, v.end(), quoted)
			found = true
		}
	}
	if !found {
		out.Replace(len("{"), len("{"), `"id":`+quoted+comma)
	}
}

// facts returns those of the entry's facts that identify it, with positions in f.Bytes.
func (f Fragment) facts() entryFacts {
	if f.Format == JSON {
		item := jsonRoot(f.Bytes)
		return entryFacts{id: jsonID([]byte(item.Get("id").Raw)), link: strings.TrimSpace(item.Get("url").Str)}
	}
	text, shift := f.alone()
	facts, _ := readFacts(text)
	for i := range facts.ids {
		facts.ids[i].Start -= shift
		facts.ids[i].End -= shift
	}
	facts.linkAt = span{Start: facts.linkAt.Start - shift, End: facts.linkAt.End - shift}
	return facts
}

func (f entryFacts) knownAs() string { return cmp.Or(f.id, f.link, f.page) }
