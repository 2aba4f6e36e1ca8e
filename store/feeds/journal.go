package feeds

import (
	"math"
	"slices"
	"time"
)

const (
	keptFetches   = 12
	keptUnlearned = 1000
)

// A Journal is a feed's recent past, kept apart so that lists of feeds stay light.
type Journal struct {
	Fetches []Fetch `cbor:"fetches,omitempty"` // newest first
	// Posts is the feed's habit; old posts fade as new ones fill an hour.
	Posts Week `cbor:"posts,omitzero"`
	// Polls covers the seven days up to the newest fetch.
	Polls Week `cbor:"polls,omitzero"`
	// Learned is the schedule's state, and Unlearned the posts it has yet to see.
	Learned   []byte `cbor:"learned,omitempty"`
	Unlearned []Post `cbor:"unlearned,omitempty"`
}

// A Week has a count for each hour, from Sunday 00:00 UTC.
type Week [7 * 24]uint8

func hourOfWeek(t time.Time) int { return int(t.UTC().Weekday())*24 + t.UTC().Hour() }

// A Post is the arrival of one entry.
type Post struct {
	Dated time.Time `cbor:"1,keyasint,omitzero"` // by the publisher
	Seen  time.Time `cbor:"2,keyasint"`
}

// An Outcome is what came of a fetch. The values are stored and shown.
type Outcome string

// The outcomes of a fetch.
const (
	OutcomeChanged     Outcome = "changed"
	OutcomeUnchanged   Outcome = "unchanged" // a whole document, with nothing new
	OutcomeNotModified Outcome = "not-modified"
	OutcomeDoubted     Outcome = "doubted" // empty or outdated, so set aside until it repeats
	OutcomeFailed      Outcome = "failed"
)

// A Fetch is the record of one poll.
type Fetch struct {
	At      time.Time     `cbor:"1,keyasint"`
	Outcome Outcome       `cbor:"2,keyasint"`
	Status  int           `cbor:"3,keyasint,omitempty"`
	Bytes   int64         `cbor:"4,keyasint,omitempty"` // on the wire
	Took    time.Duration `cbor:"5,keyasint,omitempty"`
	New     int           `cbor:"6,keyasint,omitempty"`
	Message string        `cbor:"7,keyasint,omitempty"` // a failure's cause, or a remark
}

// Record adds a fetch.
func (j *Journal) Record(fetch Fetch) {
	if len(j.Fetches) > 0 {
		// Polls is a ring: the hours since the last fetch still hold last week's counts.
		last := j.Fetches[0].At
		passed := int(fetch.At.Truncate(time.Hour).Sub(last.Truncate(time.Hour)) / time.Hour)
		for i := range min(passed, len(j.Polls)) {
			j.Polls[(hourOfWeek(last)+1+i)%len(j.Polls)] = 0
		}
	}
	if count := &j.Polls[hourOfWeek(fetch.At)]; *count < math.MaxUint8 {
		*count++
	}
	j.Fetches = slices.Insert(j.Fetches[:min(len(j.Fetches), keptFetches-1)], 0, fetch)
}

// AddPosts adds posts to a journal, oldest first.
func AddPosts(j *Journal, posts []Post, first bool) {
	posts = posts[max(0, len(posts)-keptUnlearned):]
	for _, post := range posts {
		if first && post.Dated.IsZero() {
			continue // when the feed was added says nothing of its habit
		}
		hour := hourOfWeek(PostTime(post))
		if j.Posts[hour] == math.MaxUint8 {
			for i := range j.Posts {
				j.Posts[i] /= 2
			}
		}
		j.Posts[hour]++
	}
	j.Unlearned = append(j.Unlearned, posts...)
	j.Unlearned = j.Unlearned[max(0, len(j.Unlearned)-keptUnlearned):]
}

// PostTime is the best guess at when a post appeared.
func PostTime(p Post) time.Time { return Earlier(p.Dated, p.Seen) }
