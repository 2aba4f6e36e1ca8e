package schedule

import "math"

// auto polls in proportion to the square root of the posting rate.
func (s *State) auto(policy Policy) (wait int64, reason string) {
	eagerness := policy.Eagerness
	if !(eagerness > 0) {
		eagerness = DefaultEagerness
	}
	perDay := (float64(len(s.postsAfter(s.polled-4*week))) + 0.5) / 28
	wait = int64(min(day, day/(15*eagerness*math.Sqrt(perDay))))
	floor := int64(hour)
	if perDay > 2 {
		floor = 15 * minute
	}
	return max(wait, floor), "The wait follows how often the feed posted in the last four weeks."
}
