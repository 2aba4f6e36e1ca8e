package feeds

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// With 2,048 registers, the standard error of a count is 2.3%.
	registerBits = 11
	rankBits     = 16 - registerBits

	maxAggregators = 32
)

// A Sketch counts distinct readers without identifying any. It is a HyperLogLog
// that stores only the registers in use. No method changes its receiver.
type Sketch struct {
	// Registers has each one's number above its rank, in order.
	Registers []uint16 `cbor:"1,keyasint,omitempty"`
	Reports   []Report `cbor:"2,keyasint,omitempty"`
}

// A Report is the number of subscribers that an aggregator says it reads for.
type Report struct {
	Aggregator  uint16 `cbor:"1,keyasint"` // a hash of its name
	Subscribers int    `cbor:"2,keyasint"`
}

// SketchOf returns the sketch of some readers, each given as a well-mixed hash.
func SketchOf(readers ...uint64) Sketch {
	var s Sketch
	for _, reader := range readers {
		s = s.Union(Sketch{Registers: []uint16{registerOf(reader)}})
	}
	return s
}

func registerOf(reader uint64) uint16 {
	rank := min(bits.LeadingZeros64(reader<<registerBits)+1, 1<<rankBits-1)
	return uint16(reader>>(64-registerBits))<<rankBits | uint16(rank)
}

// Covers reports whether adding a reader would change nothing.
func (s Sketch) Covers(reader uint64) bool {
	register := registerOf(reader)
	i, _ := slices.BinarySearch(s.Registers, register)
	return i < len(s.Registers) && s.Registers[i]>>rankBits == register>>rankBits
}

// CoversReport reports whether adding a report would change nothing.
func (s Sketch) CoversReport(report Report) bool {
	for _, known := range s.Reports {
		if known.Aggregator == report.Aggregator {
			return known.Subscribers >= report.Subscribers
		}
	}
	return len(s.Reports) == maxAggregators && s.Reports[maxAggregators-1].Subscribers >= report.Subscribers
}

// Union returns the sketch of the readers of both.
func (s Sketch) Union(other Sketch) Sketch {
	registers := slices.Concat(s.Registers, other.Registers)
	slices.Sort(registers)
	slices.Reverse(registers) // so that each register's highest rank is the one that stays
	registers = slices.CompactFunc(registers, func(a, b uint16) bool { return a>>rankBits == b>>rankBits })
	slices.Reverse(registers)

	all := slices.Concat(s.Reports, other.Reports)
	slices.SortFunc(all, func(a, b Report) int {
		return cmp.Or(cmp.Compare(b.Subscribers, a.Subscribers), cmp.Compare(a.Aggregator, b.Aggregator))
	})
	var reports []Report
	for _, report := range all {
		known := slices.ContainsFunc(reports, func(r Report) bool { return r.Aggregator == report.Aggregator })
		if !known && len(reports) < maxAggregators {
			reports = append(reports, report)
		}
	}
	return Sketch{Registers: registers, Reports: reports}
}

// Equal reports whether two sketches are the same.
func (s Sketch) Equal(other Sketch) bool {
	return slices.Equal(s.Registers, other.Registers) && slices.Equal(s.Reports, other.Reports)
}

// Count estimates the readers, and adds the subscribers that were reported.
func (s Sketch) Count() int {
	const size = float64(1 << registerBits)
	unset := size - float64(len(s.Registers))
	sum := unset
	for _, register := range s.Registers {
		sum += math.Ldexp(1, -int(register&(1<<rankBits-1)))
	}
	estimate := 0.7213 / (1 + 1.079/size) * size * size / sum
	if estimate <= 2.5*size && unset > 0 {
		estimate = size * math.Log(size/unset) // linear counting, which is better for few
	}
	count := int(math.Round(estimate))
	for _, report := range s.Reports {
		count += report.Subscribers
	}
	return count
}

// readerBits is how format version 2 counted readers: each set the one bit that its hash picked.
type readerBits [4]uint64

// Audience is who reads a feed.
type Audience struct {
	LastRead time.Time `cbor:"last_read"`
	// LastDay and DayBefore have the readers of the UTC day of LastRead, and of the one before.
	LastDay   Sketch `cbor:"last_day,omitzero"`
	DayBefore Sketch `cbor:"day_before,omitzero"`
	// Today and Yesterday are the same as format version 2 stored them. They count until they are two days old.
	Today     readerBits `cbor:"today,omitzero"`
	Yesterday readerBits `cbor:"yesterday,omitzero"`
}

// Count estimates the distinct readers of the last two days of reading.
func (a Audience) Count() int {
	const size = float64(64 * len(readerBits{}))
	unset := size
	for i := range a.Today {
		unset -= float64(bits.OnesCount64(a.Today[i] | a.Yesterday[i]))
	}
	stored := int(math.Round(size * math.Log(size/max(unset, 1))))
	return max(stored, a.LastDay.Union(a.DayBefore).Count())
}

// Add notes that some readers, or with the zero Sketch someone, read the feed just now.
func (a *Audience) Add(readers Sketch, now time.Time) {
	const day = 24 * time.Hour
	switch passed := now.Truncate(day).Sub(a.LastRead.Truncate(day)); {
	case passed > day:
		*a = Audience{}
	case passed == day:
		*a = Audience{DayBefore: a.LastDay, Yesterday: a.Today}
	}
	a.LastDay = a.LastDay.Union(readers)
	a.LastRead = Later(a.LastRead, now)
}
