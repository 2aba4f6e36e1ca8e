package history

import (
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
)

// cutOut returns a document without its entries' bytes. The Start of each span
// becomes the length of the text before it, which is the same for most.
func cutOut(body document.Body) document.Body {
	frame := body
	frame.Bytes = nil
	frame.Spans = slices.Clone(body.Spans)
	done := 0
	for i, span := range body.Spans {
		frame.Bytes = append(frame.Bytes, body.Bytes[done:span.Start]...)
		frame.Spans[i].Start = span.Start - done
		frame.Spans[i].End = 0
		done = span.End
	}
	frame.Bytes = append(frame.Bytes, body.Bytes[done:]...)
	return frame
}

// putBack undoes cutOut.
func putBack(frame document.Body, entries [][]byte) document.Body {
	size := len(frame.Bytes)
	for _, entry := range entries {
		size += len(entry)
	}
	body, rest := frame, frame.Bytes
	body.Bytes = make([]byte, 0, size)
	body.Spans = slices.Clone(frame.Spans)
	for i, entry := range entries {
		span := &body.Spans[i]
		body.Bytes = append(body.Bytes, rest[:span.Start]...)
		rest = rest[span.Start:]
		span.Start = len(body.Bytes)
		body.Bytes = append(body.Bytes, entry...)
		span.End = len(body.Bytes)
	}
	body.Bytes = append(body.Bytes, rest...)
	return body
}

// published returns the window's entries and its document, as the publisher has them.
func (s *Stored) published() ([]Entry, document.Body, error) {
	window, err := s.Window()
	if err != nil {
		return nil, document.Body{}, err
	}
	if s.head.Filters != "" {
		body, err := s.filteredBody(window)
		return window, body, err
	}
	entries := make([][]byte, len(window))
	for i := range window {
		entries[i] = window[i].Fragment.Bytes
	}
	return window, putBack(s.head.Frame, entries), nil
}

// Current returns the window's entries and its document, as readers get them.
func (s *Stored) Current() ([]Entry, document.Body, error) {
	window, body, err := s.published()
	if err != nil || !s.head.hasArticles() {
		return window, body, err
	}
	window, body = s.withArticles(window, body)
	return window, body, nil
}

// A reader's first request waits for the window, so that skips all else in the head and the pages.
const (
	layouts   = db.Table[layout](engine.Entries)
	barePages = db.Table[[]bareEntry](engine.Entries)
)

type bareEntry struct {
	Serial   Serial `cbor:"30,keyasint"`
	Fragment struct {
		Bytes []byte `cbor:"2,keyasint"`
	} `cbor:"31,keyasint"`
}

// readBody returns a feed's current document.
func readBody(r db.Reader, feed feeds.Feed) (document.Body, error) {
	l, err := layouts.Get(r, headKey(feed.ID))
	switch {
	case errors.Is(err, db.ErrNotFound):
		return required(legacyBodies.Get(r, feed.ID))
	case err != nil:
		return document.Body{}, err
	case l.Filters != "" || l.hasArticles():
		stored, err := NewSnapshot(r).Open(feed)
		if err != nil {
			return document.Body{}, err
		}
		_, body, err := stored.Current()
		return body, err
	}
	list, loaded := l.Window.unpack(), map[int][]bareEntry{}
	if err := loadRuns(r, barePages, feed.ID, &l, list, loaded); err != nil {
		return document.Body{}, err
	}
	entries := make([][]byte, len(list))
	for i, serial := range list {
		page := loaded[l.pageOf(serial)]
		at, found := slices.BinarySearchFunc(page, serial, func(e bareEntry, s Serial) int { return int(e.Serial) - int(s) })
		if !found {
			return document.Body{}, errWindowLost
		}
		entries[i] = page[at].Fragment.Bytes
	}
	return putBack(l.Frame, entries), nil
}

// listedFragment returns the window's entry i as it is served.
func (s *Stored) listedFragment(window []Entry, body document.Body, i int) document.Fragment {
	if body.Len() == len(window) {
		return body.Entry(i)
	}
	fragment, served := s.fragmentOf(&window[i]) // a view's source has just lost an entry
	if !served {
		return document.Fragment{}
	}
	return fragment
}

// OldestFirst reports whether a window lists its newest entries last.
func OldestFirst(window []Entry) bool {
	ledger := diff.Ledger{Entries: make([]diff.Entry, len(window))}
	for i := range window {
		ledger.Entries[i] = window[i].Entry
	}
	return ledger.OldestFirst()
}
