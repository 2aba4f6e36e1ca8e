package schedule

const (
	// maxLag is the longest that a post is believed to show after its date. One
	// that was unseen for longer is backdated.
	maxLag = hour
	// minLag is allowed for even where no poll has ever come too early.
	minLag = 15
	// lagMargin is added after a poll that came too early. Such a poll costs its
	// post an hour or more, and one that comes too late only minutes.
	lagMargin = 10 * minute
	// With each find, the allowance gives up one part in marginFade of its
	// margin, and the proof one in proofFade, so that one late post is forgotten.
	marginFade = 16
	proofFade  = 512
)

// lag is how long after their dates a feed's posts show.
//
// A post dated 9:00 that a poll at 9:01 did not see proves a lag of over a
// minute, and 11 minutes are allowed. If another is seen 4 minutes after its
// date, 4 are enough.
type lag struct{ proven, allowed int64 }

// learn takes in the posts that a poll found, and that the previous one had not.
func (l lag) learn(posts []Post, previous, now int64) lag {
	unseenAt := int64(-1)
	seenAt := int64(latest) // ages of posts
	for _, p := range posts {
		if dated := p.Dated.Unix(); plausible(dated, previous, now) {
			unseenAt = max(unseenAt, previous-dated)
			seenAt = min(seenAt, now-dated)
		}
	}
	if seenAt == latest {
		return l
	}
	l.proven -= (l.proven + proofFade/2) / proofFade
	if seenAt < l.proven {
		l.proven -= (l.proven - seenAt + 3) / 4 // lags vary, as behind a cache
	}
	l.proven = max(l.proven, unseenAt+1)
	if unseenAt >= l.wait() {
		l.allowed = unseenAt + lagMargin
	}
	margin := max(min(l.allowed, seenAt)-l.proven, 0)
	l.allowed = l.proven + margin - margin/marginFade
	return l
}

// wait is how long after a post's date a poll should come to see it.
func (l lag) wait() int64 { return max(l.allowed, minLag) }

// plausible reports whether a post that appeared after one time and by another may bear the date.
func plausible(dated, after, by int64) bool { return dated > max(after-maxLag, 0) && dated <= by }
