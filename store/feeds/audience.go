package feeds

import (
	"math"
	"math/bits"
	"time"
)

// Readers is a set of readers too coarse to identify any: each sets the one
// bit that its hash picks. It counts well up to about a thousand.
type Readers [4]uint64

// Audience is who reads a feed.
type Audience struct {
	LastRead time.Time `cbor:"last_read"`
	// Today and Yesterday are the UTC day of LastRead and the one before.
	Today     Readers `cbor:"today,omitzero"`
	Yesterday Readers `cbor:"yesterday,omitzero"`
}

// Count estimates the distinct readers of the last two days of reading, by linear counting.
func (a Audience) Count() int {
	const size = float64(64 * len(Readers{}))
	unset := size
	for i := range a.Today {
		unset -= float64(bits.OnesCount64(a.Today[i] | a.Yesterday[i]))
	}
	return int(math.Round(size * math.Log(size/max(unset, 1))))
}

// AddReaders notes in an audience that some readers read the feed just now.
func AddReaders(a *Audience, readers Readers, now time.Time) {
	const day = 24 * time.Hour
	switch passed := now.Truncate(day).Sub(a.LastRead.Truncate(day)); {
	case passed > day:
		a.Today, a.Yesterday = Readers{}, Readers{}
	case passed == day:
		a.Today, a.Yesterday = Readers{}, a.Today
	}
	for i := range readers {
		a.Today[i] |= readers[i]
	}
	a.LastRead = Later(a.LastRead, now)
}
