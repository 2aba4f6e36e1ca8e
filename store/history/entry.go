package history

import (
	"bytes"
	"cmp"
	"slices"

	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// A Serial numbers a feed's entries from 1, in the order in which they came.
type Serial uint32

// An Entry is the one stored copy of an entry.
type Entry struct {
	diff.Entry
	Serial Serial `cbor:"30,keyasint"` // zero until it is stored
	// Fragment is empty if the bytes were deleted or never came, or if a view refers to its source for them.
	Fragment document.Fragment `cbor:"31,keyasint,omitzero"`
	// Touched is the version that last changed anything about it.
	Touched feeds.Version `cbor:"32,keyasint,omitempty"`
	// Stamp is when it got a state other than Listed, in Unix seconds of db.DB.Steady.
	Stamp     int64     `cbor:"33,keyasint,omitempty"`
	Reference Reference `cbor:"34,keyasint,omitzero"`
	Article   Article   `cbor:"35,keyasint,omitzero"`
	// Memo spares the parser the entry for as long as its publisher lists it unchanged.
	Memo *document.Memo `cbor:"36,keyasint,omitempty"`
}

// Rank places an entry in time: by its date, but no later than it came.
func (e *Entry) Rank() int64 {
	came := int64(cmp.Or(e.Added, e.Since))
	if e.Date != 0 && (came == 0 || e.Date < came) {
		return e.Date
	}
	return came
}

// Served reports whether readers may get the entry now.
func (e *Entry) Served() bool { return e.State.Served() && e.Article.WaitsUntil == 0 }

// releaseTime is when an entry that is held, or waits for its article, is served as it is; zero for any other.
func (e *Entry) releaseTime() int64 {
	if e.State == diff.Held {
		return e.Since.Time().Add(diff.HoldFor).Unix()
	}
	return e.Article.WaitsUntil
}

// HasBytes reports whether the entry's bytes are stored with it.
func (e *Entry) HasBytes() bool { return len(e.Fragment.Bytes) > 0 }

func (e *Entry) sameBytes(other *Entry) bool {
	return bytes.Equal(e.Fragment.Bytes, other.Fragment.Bytes)
}

// same reports whether two copies differ in nothing that readers or views would notice.
func (e *Entry) same(other *Entry) bool {
	return e.Entry == other.Entry && e.Reference == other.Reference && e.Article == other.Article && e.Touched == other.Touched && e.sameBytes(other)
}

func (e *Entry) kept() diff.Kept { return diff.Kept{Entry: e.Entry, Fragment: e.Fragment} }

// size is about what the entry adds to its page.
func (e *Entry) size() int { return len(e.Fragment.Bytes) + len(e.Article.HTML) + 160 }

// hidden reports whether the entry is kept from readers, but may yet reach them.
func (e *Entry) hidden() bool {
	return e.State == diff.Excluded || (e.State.Restorable() && e.HasBytes())
}

// archived reports whether readers had the entry before it left the window.
func (e *Entry) archived() bool { return e.State == diff.Left && e.Since != 0 }

func (e *Entry) expires() bool {
	return e.State != diff.Listed && e.State != diff.Held && e.State != diff.Purged
}

// digests returns all that the index finds the entry by. The window is searched
// directly, so the traits that may change at every poll are added only as it leaves.
func (e *Entry) digests() []uint64 {
	all := []uint64{diff.Digest(e.Key), e.Reference.ID, e.Reference.Story.Detail, e.Reference.Story.ownLink()}
	if e.State != diff.Listed && e.Added != 0 {
		all = append(all, diff.Digest(e.Alias), e.Signature())
	}
	return slices.DeleteFunc(all, func(digest uint64) bool { return digest == 0 })
}

// A PageInfo sums up a page of entries, so that a search can pass over it.
type PageInfo struct {
	_     struct{} `cbor:",toarray"`
	First Serial   // no entry of the page has a lower one, and none of the page before has one as high
	Size  int
	// The counts of its entries: all, those in the window, those that are hidden, and those that have or await an article.
	Entries, Listed, Hidden, Articles int
	// The earliest releaseTime and Article.Due; zero for none.
	Release, Fetch int64
	Touched        feeds.Version // the latest
	// Of those in the archive: the least and the greatest Since, and the least Changed.
	FirstLeft, LastLeft, Floor feeds.Version
	Stamp                      int64 // the earliest of those that expire
	Oldest, Newest             int64 // by Rank
}

func summarise(entries []Entry) PageInfo {
	info := PageInfo{First: entries[0].Serial, Entries: len(entries), Oldest: entries[0].Rank()}
	for i := range entries {
		e := &entries[i]
		info.Size += e.size()
		info.Touched = max(info.Touched, e.Touched)
		info.Oldest = min(info.Oldest, e.Rank())
		info.Newest = max(info.Newest, e.Rank())
		switch {
		case e.State == diff.Listed:
			info.Listed++
		case e.archived():
			info.FirstLeft = leastSet(info.FirstLeft, e.Since)
			info.LastLeft = max(info.LastLeft, e.Since)
			info.Floor = leastSet(info.Floor, e.Changed)
		case e.hidden():
			info.Hidden++
		}
		info.Release = leastSet(info.Release, e.releaseTime())
		info.Fetch = leastSet(info.Fetch, e.Article.Due)
		if e.Article != (Article{}) {
			info.Articles++
		}
		if e.expires() {
			info.Stamp = leastSet(info.Stamp, max(e.Stamp, 1))
		}
	}
	return info
}

// leastSet returns the lesser of two numbers, of which zero means none.
func leastSet[T ~int64](a, b T) T {
	if a == 0 || (b != 0 && b < a) {
		return b
	}
	return a
}

// serials is a list that is stored as differences, which compress to almost nothing.
type serials []int64

func packSerials(list []Serial) serials {
	packed := make(serials, len(list))
	var last Serial
	for i, serial := range list {
		packed[i] = int64(serial) - int64(last)
		last = serial
	}
	return packed
}

func (s serials) unpack() []Serial {
	list := make([]Serial, len(s))
	var sum int64
	for i, difference := range s {
		sum += difference
		list[i] = Serial(sum)
	}
	return list
}
