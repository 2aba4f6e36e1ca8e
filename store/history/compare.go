package history

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// recentEntries is how far back an entry is looked for whose id, link and date have all changed, or twice the window if that is more.
const recentEntries = 200

// A comparison gives package diff what it needs of a feed's entries, and makes a draft of its result.
type comparison struct {
	diff.Stored
	stored *Stored
	known  map[document.Sum]*Entry // all that diff is given, by key
}

func (s *Stored) newComparison(retention time.Duration) (*comparison, error) {
	window, body, err := s.published()
	c := &comparison{stored: s, known: make(map[document.Sum]*Entry, len(window))}
	c.Stored = diff.Stored{Feed: s.Feed, Body: body, Ledger: s.head.Ledger, Retention: s.Feed.Settings.RetentionOr(retention)}
	c.Ledger.Entries = make([]diff.Entry, len(window))
	for i := range window {
		c.Ledger.Entries[i] = window[i].Entry
		c.known[window[i].Key] = &window[i]
	}
	return c, err
}

func (c *comparison) add(e Entry) {
	if _, known := c.known[e.Key]; !known {
		c.known[e.Key] = &e
		c.Others = append(c.Others, e.kept())
	}
}

// entry returns the known entry with a key, or the zero one.
func (c *comparison) entry(key document.Sum) (e Entry) {
	if known := c.known[key]; known != nil {
		e = *known
	}
	return e
}

// lookUp adds the entries outside the window that a document may concern.
func (c *comparison) lookUp(doc *document.Document, pushed bool) {
	listed := make(map[document.Sum]bool, len(c.Ledger.Entries))
	for _, e := range c.Ledger.Entries {
		listed[e.Key] = true
		listed[e.Alias] = true
	}
	unknown := 0
	for i := range doc.Entries {
		if entry := &doc.Entries[i]; !listed[entry.Key] {
			identity := diff.IdentityOf(entry)
			if !c.find(entry.Key, diff.Digest(entry.Key)) {
				c.find(entry.Key, identity.Signature())
			}
			unknown++
		}
	}
	for _, key := range slices.Concat(doc.Deleted, slices.Concat(c.Ledger.Displaced...)) {
		c.find(key, diff.Digest(key))
	}
	for e := range c.stored.Scan(func(p *PageInfo) bool { return p.Release != 0 }) {
		if e.State == diff.Held {
			c.add(e)
		}
	}
	if !pushed && 2*unknown >= len(doc.Entries) && unknown > 0 {
		c.addRecent()
	}
}

// find adds the entries that a digest leads to, and reports whether it has ever led to any.
func (c *comparison) find(key document.Sum, digest uint64) bool {
	if len(c.stored.serialsOf(digest)) == 0 {
		return false
	}
	found := c.stored.Find(digest)
	for _, e := range found {
		c.add(e)
	}
	if len(found) == 0 {
		var expired Entry
		expired.Key = key
		expired.State = diff.Expired
		c.add(expired)
	}
	return true
}

func (c *comparison) addRecent() {
	room := max(recentEntries, 2*c.Ledger.Width)
	for e := range c.stored.scanBack(c.stored.head.Next, func(p *PageInfo) bool { return p.Listed < p.Entries }) {
		if room == 0 {
			return
		}
		if e.State != diff.Listed {
			c.add(e)
			room--
		}
	}
}

// reread has the digests made as a document from a source would have them, and reports whether they were outdated.
func (c *comparison) reread(source document.Source) bool {
	if !c.Feed.HasCopy() || !c.Ledger.Outdated(source.Charset) {
		return false
	}
	raw, _ := c.stored.originalBytes() // without one there is nothing to reread, and any other failure is the snapshot's
	source.ContentType = c.Feed.Edition.Original.ContentType
	if original, unreadable := document.Parse(raw, source); unreadable == nil {
		c.Ledger.Reread(original.Entries, source.Charset)
	}
	return true
}

// draft pairs a result's entries with the stored ones.
func (c *comparison) draft(result *diff.Result) *Draft {
	d := &Draft{Result: *result, Window: make([]Entry, len(result.Ledger.Entries))}
	for i, next := range result.Ledger.Entries {
		e := &d.Window[i]
		*e = c.entry(next.Key)
		e.Entry = next
		if result.Change.Changed {
			span := result.Body.Spans[i]
			if !bytes.Equal(e.Fragment.Bytes, result.Body.Bytes[span.Start:span.End]) {
				e.Fragment = result.Body.Entry(i)
			}
		}
	}
	at := map[document.Sum]int{}
	for _, next := range result.Others {
		e := c.entry(next.Key)
		e.Entry = next.Entry
		e.Fragment = next.Fragment
		if i, repeated := at[e.Key]; repeated {
			d.Others[i] = e
			continue
		}
		at[e.Key] = len(d.Others)
		d.Others = append(d.Others, e)
	}
	return d
}

// compare prepares the update that an incoming document makes.
func (in *incoming) compare(s *Stored, h *History) (*Update, error) {
	c, err := s.newComparison(h.Retention)
	if err != nil {
		return nil, err
	}
	outdated := c.reread(in.Source)
	c.lookUp(in.doc, in.pushed)
	compare := diff.Polled
	if in.pushed {
		compare = diff.Pushed
	}
	next := compare(&c.Stored, in.doc, h.db.Now())
	believed := !in.pushed && !next.Change.Doubted
	if !believed && !next.Dirty {
		return &Update{Result: *next}, s.err
	}
	next.Dirty = next.Dirty || outdated
	partial := in.doc.Truncated && s.Feed.HasCopy()
	draft := c.draft(next)
	if next.Change.Changed {
		keepMemos(draft.Window, in.doc)
	}
	var polled *incoming
	if believed && (!partial || next.Change.Changed) {
		polled = in
		in.leaveOut(c.purged(in.doc, next))
	}
	s.awaitArticles(draft, h.db.Now())
	u := s.prepare(draft, h.db.Steady(), polled)
	if believed {
		u.Change.MovedTo = in.doc.MovedTo
		in.describe(u.edition, partial)
	}
	if polled != nil {
		u.edition.Original = feeds.OriginalInfo{Sum: in.sum, ContentType: in.Source.ContentType}
	}
	if next.Undecided || next.Awaited || next.Change.Doubted || in.doc.MovedTo != "" {
		u.edition.Original.Sum = document.Sum{} // so that the last poll's bytes are compared again
	}
	return u, u.failure
}

// keepMemos gives a window's entries the memos that a document has of them.
func keepMemos(window []Entry, doc *document.Document) {
	byKey := byPublishersKey(window)
	for i := range doc.Memos {
		memo, e := &doc.Memos[i], byKey[doc.Entries[i].Key]
		if e != nil && memo.Digest != 0 && (e.Memo == nil || e.Memo.Digest != memo.Digest) {
			e.Memo = memo
		}
	}
}

func byPublishersKey(window []Entry) map[document.Sum]*Entry {
	byKey := make(map[document.Sum]*Entry, len(window))
	for i := range window {
		byKey[cmp.Or(window[i].Alias, window[i].Key)] = &window[i]
	}
	return byKey
}

// purged reports, for each of a document's entries, whether the operator has purged it.
func (c *comparison) purged(doc *document.Document, result *diff.Result) func(i int) bool {
	return func(i int) bool {
		return slices.Contains(result.Purged, i) || c.entry(doc.Entries[i].Key).State == diff.Purged
	}
}

// leaveOut takes entries out of the document that is to be the original.
func (in *incoming) leaveOut(unwanted func(i int) bool) {
	var kept []int
	for i := range in.doc.Entries {
		if !unwanted(i) {
			kept = append(kept, i)
		}
	}
	if len(kept) == len(in.doc.Entries) {
		return
	}
	doc := *in.doc
	doc.Entries = nil
	doc.Memos = nil
	var fragments []document.Fragment
	for _, i := range kept {
		doc.Entries = append(doc.Entries, in.doc.Entries[i])
		fragments = append(fragments, doc.Body.Entry(i))
	}
	doc.Body = doc.Body.Splice(fragments)
	in.doc = &doc
	in.raw = doc.Body.WithLinks(document.Links{})
	in.Source.ContentType = doc.Body.ContentType()
}

// original returns the document as it came, with references to the entries of a stored window.
func (in *incoming) original(window []Entry) *original {
	byKey := byPublishersKey(window)
	return newOriginal(in.raw, in.doc.Body, func(i int, entry []byte) Serial {
		if e := byKey[in.doc.Entries[i].Key]; e != nil && bytes.Equal(e.Fragment.Bytes, entry) {
			return e.Serial
		}
		return 0
	})
}

// describe takes over what a polled document says about its feed.
func (in *incoming) describe(e *feeds.Edition, partial bool) {
	e.Truncated = in.doc.Truncated
	e.CutSum = document.Sum{}
	if e.Truncated {
		e.CutSum = in.sum
	}
	if partial {
		return
	}
	e.Title = in.doc.Title
	e.SiteURL = in.doc.SiteURL
	e.Hints = in.doc.Hints
	e.CharsetProblem = in.doc.CharsetProblem
	e.Self = cmp.Or(in.Self, in.doc.Self)
	e.Hubs = in.doc.Hubs
	if len(in.Hubs) > 0 {
		e.Hubs = in.Hubs
	}
	e.LacksIDs = slices.ContainsFunc(in.doc.Entries, func(entry document.Entry) bool { return lacksID(in.doc.Body.Format, entry.Fields) })
}

// lacksID reads document.Entry.Fields, whose first two bits are for id and guid.
func lacksID(format document.Format, fields uint64) bool {
	return format != document.RDF && fields != 0 && fields&0b11 == 0
}
