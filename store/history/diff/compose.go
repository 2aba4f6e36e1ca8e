package diff

import (
	"slices"
	"time"

	"feedweir/store/document"
	"feedweir/store/feeds"
)

// A view's document is not compared with the last: it is composed of entries
// whose fate their sources' ledgers know. These keep such a document's ledger.

// NextVersion returns the version of a feed's next change.
func NextVersion(feed *feeds.Feed, now time.Time) feeds.Version {
	return max(feed.Edition.Version+1, feeds.Version(now.Unix()))
}

// BytesPerVersion is about the most that the entries which changed with one version may weigh.
const BytesPerVersion = bytesPerVersion

// Depart notes that an entry left the body.
func (l *Ledger) Depart(key document.Sum) {
	l.Departed = append(l.Departed, departure{identity{Key: key}})
}

// Retract notes that an entry must be served no more.
func (l *Ledger) Retract(key document.Sum, version feeds.Version) {
	l.Retracted = append(l.Retracted, retraction{Key: key, Version: version})
}

// Readmit notes that an entry is in the body again.
func (l *Ledger) Readmit(key document.Sum) {
	l.Departed = slices.DeleteFunc(l.Departed, func(d departure) bool { return d.Key == key })
	l.Retracted = slices.DeleteFunc(l.Retracted, func(r retraction) bool { return r.Key == key })
}

// DepartedKeys returns the entries that lately left the body.
func (l *Ledger) DepartedKeys() map[document.Sum]bool {
	keys := make(map[document.Sum]bool, len(l.Departed))
	for _, d := range l.Departed {
		keys[d.Key] = true
	}
	return keys
}

// Trim forgets the oldest of what the ledger remembers beside the body.
func (l *Ledger) Trim() { l.trim() }
