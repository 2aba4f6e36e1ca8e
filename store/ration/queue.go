package ration

import "time"

const (
	// So many urgent polls, or first fetches, in a row may pass others that are due.
	urgentRun, firstRun = 3, 2
	// A poll that has just come due counts as so many requests late, so that a
	// short queue goes by worth alone.
	headStart = 16
)

// A Head is the front of a lane that is not empty.
type Head struct {
	Lane Lane      `cbor:"1,keyasint"`
	Due  time.Time `cbor:"2,keyasint"`
}

// Turns remembers who had a host's last requests.
type Turns struct {
	Urgent int `cbor:"urgent,omitempty"` // urgent polls in a row
	First  int `cbor:"first,omitempty"`  // first fetches since the last routine poll
}

// Next returns the lane that gets a host's next request, or false if none is due.
//
// A person goes first. Then urgent feeds, which leave every fourth request to
// the others. Then first fetches, which leave every third to routine polls. Of
// those, the one goes whose lateness has cost most: a news feed with a patience
// of a minute, 5 minutes late, before a blog with a patience of an hour, 4 hours
// late. Any poll's cost grows without end, so none starves.
func (t Turns) Next(heads []Head, gap time.Duration, now time.Time) (lane Lane, due bool) {
	var urgent, first, routine bool
	var highest float64
	for _, head := range heads {
		switch late := now.Sub(head.Due); {
		case late < 0:
		case head.Lane == Waiting:
			return Waiting, true
		case head.Lane == Urgent:
			urgent = true
		case head.Lane == First:
			first = true
		default:
			cost := float64(late+headStart*gap) / float64(head.Lane.patience())
			if !routine || cost > highest || cost == highest && head.Lane < lane {
				lane, highest, routine = head.Lane, cost, true
			}
		}
	}
	switch {
	case urgent && (t.Urgent < urgentRun || !first && !routine):
		return Urgent, true
	case first && (t.First < firstRun || !routine):
		return First, true
	}
	return lane, routine
}

// After returns the turns once a lane has had a request.
func (t Turns) After(lane Lane) Turns {
	switch lane {
	case Waiting:
		return t
	case Urgent:
		return Turns{min(t.Urgent+1, urgentRun), t.First}
	case First:
		return Turns{0, min(t.First+1, firstRun)}
	}
	return Turns{}
}

// Earliest returns when the first of the heads is due, or zero if there are none.
func Earliest(heads []Head) (due time.Time) {
	for _, head := range heads {
		if due.IsZero() || head.Due.Before(due) {
			due = head.Due
		}
	}
	return due
}
