package history

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
	"feedweir/store/history/diff"
)

// A Reference ties an entry of a view to its source's.
type Reference struct {
	Source string `cbor:"1,keyasint,omitempty"` // the feed's id
	// ID is the digest of the id that it is served under, so that no other entry takes that.
	ID uint64 `cbor:"2,keyasint,omitempty"`
	// OwnID is that id, if it is not the one that its source serves it under.
	OwnID string `cbor:"3,keyasint,omitempty"`
	// Form is a digest of the full text and the charset that its source serves it with; zero for neither.
	Form  uint64 `cbor:"6,keyasint,omitempty"`
	Story Story  `cbor:"5,keyasint,omitzero"`
}

// Named returns a source's entry under the id that the view serves it with.
func (r *Reference) Named(fragment document.Fragment) document.Fragment {
	if r.OwnID == "" {
		return fragment
	}
	return fragment.WithID(r.OwnID)
}

// A Story has the digests that duplicates share.
type Story struct {
	Link     uint64 `cbor:"1,keyasint,omitempty"` // without tracking and the like; zero if there is no link
	Spelling uint64 `cbor:"2,keyasint,omitempty"` // of the source, and the link as it wrote it
	Detail   uint64 `cbor:"3,keyasint,omitempty"` // of the link, the title and the enclosure
	// Shared says that the source gives many entries this link, as a podcast may its home page.
	Shared bool `cbor:"4,keyasint,omitempty"`
}

func (s Story) ownLink() uint64 {
	if s.Shared {
		return 0
	}
	return s.Link
}

// What a snapshot keeps in memory of the sources that it reads.
const (
	openSources    = 64
	pagesPerSource = 8
)

// Source opens a feed for reading only. It returns nil if the feed is gone, or its window is damaged.
func (s *Snapshot) Source(id string) *Stored {
	stored, open := s.sources[id]
	if open {
		if stored != nil && len(stored.loaded) > pagesPerSource+len(stored.dirty) {
			maps.DeleteFunc(stored.loaded, func(at int, _ []Entry) bool { return !stored.dirty[at] })
		}
		return stored
	}
	feed, err := catalog.Get(s.reader, id)
	if err == nil {
		stored, err = s.Open(feed)
	}
	if err != nil {
		stored = nil
		if !db.Missing(err) {
			s.fail(err)
		}
	}
	if len(s.sources) == openSources {
		clear(s.sources)
	}
	s.sources[id] = stored
	return stored
}

// SourceEntry returns the entry that one of a view refers to, if its source still has it.
func (s *Snapshot) SourceEntry(e *Entry) (_ Entry, found bool) {
	if e.Reference.Source == "" {
		return Entry{}, false
	}
	source := s.Source(e.Reference.Source)
	if source == nil {
		return Entry{}, false
	}
	for _, theirs := range source.Find(diff.Digest(e.Key)) {
		if diff.Digest(theirs.Key) == diff.Digest(e.Key) && (theirs.HasBytes() || theirs.State == diff.Purged) {
			return theirs, true
		}
	}
	return Entry{}, false
}

// Bytes returns an entry as its own feed serves it: with its article, and decoded
// by the feed's charset setting if its bytes had to be left as they came.
func (s *Stored) Bytes(e *Entry) document.Fragment {
	fragment := e.Fragment
	if charset := s.Feed.Settings.Charset; charset != "" && e.HasBytes() {
		fragment = fragment.WithCharset(charset)
	}
	if article := s.ArticleOf(e); article != "" {
		return fragment.WithContent(article)
	}
	return fragment
}

// fragmentOf returns an entry's bytes, which a view takes from its source, and whether they may be served.
func (s *Stored) fragmentOf(e *Entry) (_ document.Fragment, served bool) {
	theirs, found := s.SourceEntry(e)
	if !found {
		return s.Bytes(e), e.HasBytes() && e.Served()
	}
	source := s.Source(e.Reference.Source)
	leftAMirror := source.Feed.Settings.Mirrors() && theirs.State == diff.Left && e.State == diff.Left
	served = e.State.Served() && theirs.Served() && !leftAMirror
	switch {
	case theirs.State == diff.Purged, !s.MayShow(&source.Feed):
		return document.Fragment{}, false
	case e.HasBytes():
		return e.Fragment, served
	}
	if s.head.Filters != "" {
		return e.Reference.Named(source.Bytes(&theirs)), served
	}
	return source.Merged(&theirs, e, s.head.Frame.Format), served
}

// MayShow reports whether a view may give out what a source has now. A private source's entries need a private view.
func (s *Stored) MayShow(source *feeds.Feed) bool { return !source.Private() || s.Feed.Private() }

// sourceLost is the ErrNoCopy of a sound view whose one feed has lost its window.
type sourceLost struct{ id string }

func (sourceLost) Error() string { return ErrNoCopy.Error() }

func (sourceLost) Unwrap() error { return ErrNoCopy }

// filteredBody returns the window of a view of one feed, in that feed's own document.
func (s *Stored) filteredBody(window []Entry) (document.Body, error) {
	source := s.Source(s.head.Filters)
	if source == nil && len(window) == 0 {
		return s.head.Frame, s.err
	}
	if source == nil || !source.Feed.HasCopy() || !s.MayShow(&source.Feed) {
		return document.Body{}, cmp.Or(s.err, error(sourceLost{s.head.Filters}))
	}
	listed, frame, err := source.Current()
	if errors.Is(err, db.ErrDamaged) {
		err = sourceLost{s.head.Filters}
	}
	if err != nil {
		return document.Body{}, err
	}
	places := make(map[uint64]int, len(listed))
	for i := range listed {
		places[diff.Digest(listed[i].Key)] = i
	}
	var fragments []document.Fragment
	for i := range window {
		if at, isListed := places[diff.Digest(window[i].Key)]; isListed {
			fragments = append(fragments, window[i].Reference.Named(frame.Entry(at)))
		} else if fragment, served := s.fragmentOf(&window[i]); served {
			fragments = append(fragments, fragment)
		}
	}
	return frame.Splice(fragments), s.err
}

// Merged returns one of the feed's entries as a view that merges serves it.
func (s *Stored) Merged(own, inView *Entry, format document.Format) document.Fragment {
	origin := document.Origin{Title: s.Feed.ShownTitle(), URL: SiteOf(&s.Feed), Seen: feeds.Version(inView.Rank()).Time()}
	return inView.Reference.Named(s.Bytes(own).Merged(format, origin))
}

// MergedIDs returns the id that the feed serves an entry under, and the one that it needs in a merged document of a format.
func (s *Stored) MergedIDs(e *Entry, format document.Format) (own, merged string) {
	enrolled := slices.Concat(s.Feed.Former, []string{s.Feed.URL})[0] // the same if the feed is removed and added again
	fragment := s.Bytes(e)
	return fragment.Item().ID, fragment.Merged(format, document.Origin{ID: feeds.Digest(enrolled)}).Item().ID
}

// SiteOf returns a feed's site for the readers of a view, with no more of the feed's own address than its host.
func SiteOf(feed *feeds.Feed) string {
	site := cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL)
	own, err := url.Parse(feed.URL)
	if err != nil {
		return ""
	}
	repeatsOwn := len(own.Path) > 1 && strings.Contains(site, own.EscapedPath())
	if !strings.HasPrefix(site, "http") || repeatsOwn || strings.ContainsAny(site, "?@") {
		return own.Scheme + "://" + own.Host + "/"
	}
	return site
}
