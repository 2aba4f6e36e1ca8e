package schedule

import (
	"slices"
	"time"
)

// Inside the package, times are Unix seconds and spans are seconds.
const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day

	hoursPerWeek = week / hour

	// maxPosts is how many posts a State remembers one by one.
	maxPosts = 360
	// latest is the last second of the year 9999, where times are cut off.
	latest = 253402300799
)

// State is what is known about one feed. The zero State knows nothing. All
// strategies keep all of it up to date, so a feed can switch between them.
type State struct {
	enrolled int64 // the first poll
	polled   int64 // the last poll; zero before the first
	found    int64 // the last poll that found something

	backoffWait, aimdWait int64

	// undated counts the entries of the first document, if none had a usable date.
	undated int64
	lag     lag

	// posts holds the newest posts' times, oldest first, none after polled.
	// Copies of a State share it, so it is replaced and never written to.
	posts []int64
	// weekly counts posts by hour of the week, which on a busy feed reaches
	// further back than posts does.
	weekly [hoursPerWeek]uint8
}

// learn brings the state up to the poll.
func (s *State) learn(poll Poll) {
	now := min(max(poll.At.Unix(), 1), latest)
	if now < s.polled {
		s.rewind(now)
	}
	if len(poll.New) > 0 {
		s.lag = s.lag.learn(poll.New, s.polled, now)
		s.remember(postTimes(poll.New, s.polled, now))
	}
	switch {
	case s.polled == 0:
		s.enrolled = now
		s.backoffWait = hour
		s.aimdWait = hour
		if len(s.posts) == 0 {
			s.undated = int64(len(poll.New))
		}
	case len(poll.New) > 0:
		s.found = now
		s.backoffWait = classicBounds(s.backoffWait - hour)
		s.aimdWait = classicBounds(s.aimdWait / 2)
	case now > s.polled:
		s.backoffWait = classicBounds(s.backoffWait * 2)
		s.aimdWait = classicBounds(s.aimdWait + hour)
	}
	s.polled = now
}

// Contradicts reports whether most of the remembered posts lie after a time. A
// clock that shows it is slow, and learning from its polls would erase them.
func (s State) Contradicts(now time.Time) bool { return 2*len(s.postsAfter(now.Unix())) > len(s.posts) }

// rewind follows a clock that stepped back, and drops what now lies ahead.
func (s *State) rewind(now int64) {
	s.enrolled = min(s.enrolled, now)
	s.polled = now
	s.found = min(s.found, now)
	s.posts = s.posts[:len(s.posts)-len(s.postsAfter(now))]
}

func (s *State) remember(times []int64) {
	for _, t := range times {
		count := &s.weekly[t%week/hour]
		if *count == 255 {
			for h := range s.weekly {
				s.weekly[h] /= 2
			}
		}
		*count++
	}
	posts := slices.Concat(s.posts, times)
	slices.Sort(posts)
	s.posts = posts[max(0, len(posts)-maxPosts):]
}

func (s *State) postsAfter(t int64) []int64 {
	i, _ := slices.BinarySearch(s.posts, t+1)
	return s.posts[i:]
}

// watched is how far back from the last poll the remembered posts are complete.
func (s *State) watched() int64 {
	if len(s.posts) == maxPosts || len(s.posts) > 0 && s.posts[0] < s.enrolled {
		return s.polled - s.posts[0]
	}
	return s.polled - s.enrolled
}

// postTimes says when the posts appeared, given the previous poll (zero if
// there was none).
func postTimes(posts []Post, previous, now int64) []int64 {
	times := make([]int64, 0, len(posts))
	for _, p := range posts {
		if t, known := p.appeared(previous, now); known {
			times = append(times, t)
		}
	}
	slices.Sort(times)
	if previous == 0 && len(times) > 1 && times[0] == times[len(times)-1] {
		return nil // the time of the build, stamped on every entry
	}
	return times
}

// appeared believes the post's date if it fits what we saw, allowing for a lag.
// Otherwise it judges by when we first saw the post.
func (p Post) appeared(previous, now int64) (t int64, known bool) {
	dated := p.Dated.Unix()
	seen := p.Seen.Unix()
	if seen <= previous || seen > now {
		seen = now
	}
	switch {
	case plausible(dated, previous, seen):
		return dated, true
	case previous == 0:
		return 0, false
	case now-seen > minute:
		return seen, true // it was pushed
	}
	// Taking the poll's own time would teach auto that the feed posts just when
	// we look, so take the middle of the wait.
	return (previous + seen + 1) / 2, true
}
