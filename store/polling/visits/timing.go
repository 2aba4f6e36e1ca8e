package visits

import (
	"iter"
	"time"
)

const (
	// MaxWait is the longest that a reader waits for a poll, with time left to answer within two seconds.
	MaxWait = 1900 * time.Millisecond
	// usualWait is the longest that a poll may be expected to take, if readers are to wait for it.
	usualWait = 1500 * time.Millisecond

	// spare is the time left between the end of a poll and the visit that it is for.
	spare = 15 * time.Second
	// A post that appears between a poll and its visit waits for the next. So a poll
	// comes at most maxLead before the visit, and a quarter of the gap between visits.
	maxLead   = 8 * time.Minute
	leadShare = 4
)

// A Delay is how long a poll may take once it is due.
type Delay struct {
	// Queue is the time for the other feeds of its host, which a reader may want at the same moment.
	Queue time.Duration `cbor:"1,keyasint,omitempty"`
	// Fetch is what the publisher has lately needed to answer.
	Fetch time.Duration `cbor:"2,keyasint,omitempty"`
	// Passed is the part of Queue that the poll skips by its priority.
	Passed time.Duration `cbor:"3,keyasint,omitempty"`
}

// Limits are what the schedule allows of one poll.
type Limits struct {
	// Due is when the poll would be without regard to readers. It lies from Earliest to Latest.
	Earliest time.Time `cbor:"1,keyasint,omitzero"`
	Due      time.Time `cbor:"2,keyasint,omitzero"`
	Latest   time.Time `cbor:"3,keyasint,omitzero"`
	// Floor is the least time between two polls.
	Floor time.Duration `cbor:"4,keyasint,omitempty"`
	Delay Delay         `cbor:"5,keyasint,omitzero"`
	// NotAhead says that the feed often posts just as its readers come, which a poll ahead of them would miss.
	NotAhead bool `cbor:"6,keyasint,omitempty"`
}

// A Timing moves one poll to suit the feed's readers. The zero Timing leaves it alone.
type Timing struct {
	Limits Limits `cbor:"1,keyasint,omitzero"`
	// Target is about when the schedule wants a poll ahead of a visit; zero for Limits.Due.
	Target time.Time `cbor:"2,keyasint,omitzero"`
	// Debt is how much sooner than due the earlier polls were, in sum.
	Debt time.Duration `cbor:"3,keyasint,omitempty"`

	// At is when the poll is made, or zero if it is not moved. Ahead says that a visit is expected just after.
	At    time.Time `cbor:"4,keyasint,omitzero"`
	Ahead bool      `cbor:"5,keyasint,omitempty"`
	// OnVisit, unless zero, is the time from which a visit starts the poll and waits for it.
	OnVisit time.Time `cbor:"6,keyasint,omitzero"`
}

// Starts reports whether a visit at a time starts a poll that is open to visits from onVisit.
func Starts(onVisit, now time.Time) bool { return !onVisit.IsZero() && !now.Before(onVisit) }

// A Chance is a poll ahead of an expected visit.
type Chance struct{ Poll, Visit time.Time }

// Chances yields the polls from Earliest on that would each come just ahead of a
// visit. It yields none if the visits have no rhythm, and else has no end.
func (l Limits) Chances(log *Log, now time.Time) iter.Seq[Chance] {
	return func(yield func(Chance) bool) {
		r, ok := log.rhythm(now)
		lead := l.Delay.Queue - l.Delay.Passed + l.Delay.Fetch + spare
		if !ok || l.NotAhead || lead > min(maxLead, r.meanGap()/leadShare) {
			return
		}
		for visit := range r.coming() {
			// The lead gives way to the limits, so that an hourly floor still suits an hourly reader.
			poll := visit.Add(-lead)
			if poll.Before(l.Earliest) {
				poll = l.Earliest
			} else if poll.After(l.Latest) && poll.Sub(l.Latest) < maxLead {
				poll = l.Latest
			}
			if !poll.Add(l.Delay.Fetch).After(visit) && !yield(Chance{poll, visit}) {
				return
			}
		}
	}
}

// Update times the poll by the visits so far. A poll that has come due stays so.
func (t *Timing) Update(log *Log, now time.Time) {
	limits := t.Limits
	if limits.Due.IsZero() || (!t.At.IsZero() && !t.At.After(now)) {
		return
	}
	canWait := log.Known() && log.allDirect(now) && limits.Delay.Queue+limits.Delay.Fetch <= usualWait
	chance, isNext := t.pick(log, now)
	t.At = time.Time{}
	t.OnVisit = time.Time{}
	t.Ahead = false
	switch {
	case chance.Poll.IsZero() && canWait && limits.Latest.After(limits.Due):
		t.At = limits.Latest
		t.OnVisit = limits.Due
		return
	case chance.Poll.IsZero():
		return
	case chance.Poll.After(limits.Latest):
		// One more poll is needed first, and its floor must not keep the next from its visit.
		t.At = chance.Poll.Add(-limits.Floor - maxDeviation)
		if t.At.After(limits.Latest) {
			t.At = limits.Latest
		} else if t.At.Before(limits.Due) {
			t.At = limits.Due
		}
	default:
		t.At = chance.Poll
		t.Ahead = true
	}
	if canWait && isNext && limits.Due.Before(t.At) {
		t.OnVisit = limits.Due // for a reader that comes early
	}
}

// pick returns the chance that is nearest to the target, preferring those that are
// not too late, or the zero Chance. IsNext says that no visit is expected before it.
func (t *Timing) pick(log *Log, now time.Time) (best Chance, isNext bool) {
	target := t.Target
	if target.IsZero() {
		target = t.Limits.Due
	}
	for chance := range t.Limits.Chances(log, now) {
		if !best.Poll.IsZero() && (chance.Poll.After(t.Limits.Latest) || chance.Poll.Sub(target).Abs() > best.Poll.Sub(target).Abs()) {
			r, _ := log.rhythm(now)
			return best, best.Visit.Equal(r.visit(0))
		}
		best = chance
	}
	return Chance{}, false
}

// Reason says whom the poll is timed for, in one sentence.
func (t *Timing) Reason() string {
	switch {
	case t.Ahead:
		return "The feed's readers come at regular times, so it is polled just before they do."
	case t.OnVisit.IsZero():
		return "The feed's readers are not expected before then, and it must not wait any longer."
	default:
		return "The poll waits until then for a reader: the first who comes once it is due starts it, and gets its result."
	}
}
