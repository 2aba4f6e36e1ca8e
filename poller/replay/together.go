package replay

import "time"

// Together moves a trace by whole weeks, so that it is enrolled in the first
// hour of 2024 like any other, and cuts it to so many weeks after that and the
// usual 28 days before. Row spreads the enrolments over that hour. It reports
// false if the trace is too short.
func Together(trace Trace, row, weeks int) (Trace, bool) {
	const week = 7 * day
	moved := trace
	moved.Enrolled = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC).Add(stagger(row))
	moved.End = moved.Enrolled.AddDate(0, 0, 7*weeks)
	moved.Posts = nil
	ahead := moved.Enrolled.Sub(trace.Enrolled)
	shift := ahead - (ahead%week+week)%week
	for _, post := range after(trace.Posts, moved.Enrolled.Add(-warmUp-shift)) {
		post = post.Add(shift)
		if post.Before(moved.End) {
			moved.Posts = append(moved.Posts, post)
		}
	}
	return moved, !trace.End.Add(shift).Before(moved.End)
}
