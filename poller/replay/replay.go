// Package replay runs polling rules over records of when real feeds posted,
// and scores them. feedweir's own strategies run through schedule.Next, as
// they do in the daemon.
package replay

import (
	"cmp"
	"context"
	"encoding/csv"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"feedweir/poller/schedule"
)

const (
	day = 24 * time.Hour
	// documentSize is how many of the newest posts a poll sees.
	documentSize = 50
)

// Trace records when one feed posted.
type Trace struct {
	Feed, Kind string
	// Enrolled is the first fetch, which is not scored. Polling goes on until
	// the first poll at or after End.
	Enrolled, End time.Time
	// Posts is sorted, and includes those from before Enrolled.
	Posts []time.Time
}

// Rule is a way of polling: a strategy under a policy, or another reader's rule.
type Rule struct {
	Name string
	// start begins a feed of which nothing is known.
	start func() planner
}

// A planner returns the poll after the one at now. The last fresh entries of
// the document, which is sorted, are new.
type planner func(now time.Time, document []time.Time, fresh int) time.Time

// Strategy is the rule that the daemon follows under the policy.
func Strategy(policy schedule.Policy) Rule {
	return Rule{Name: string(policy.Strategy), start: func() planner {
		var state schedule.State
		var posts []schedule.Post
		return func(now time.Time, document []time.Time, fresh int) time.Time {
			posts = posts[:0]
			for _, published := range document[len(document)-fresh:] {
				posts = append(posts, schedule.Post{Dated: published, Seen: now})
			}
			var plan schedule.Plan
			plan, state = schedule.Next(policy, state, schedule.Poll{At: now, New: posts})
			return plan.At
		}
	}}
}

// Polls returns the times at which the daemon would poll the feed after
// enrolling it, leaving out jitter and publishers' hints.
func Polls(trace Trace, policy schedule.Policy) []time.Time {
	return slices.Collect(Strategy(policy).polls(context.Background(), trace))
}

// polls yields the rule's polls after enrolment. It stops early once ctx is done.
func (r Rule) polls(ctx context.Context, trace Trace) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		plan := r.start()
		published := 0
		for now := trace.Enrolled; now.Before(trace.End) && ctx.Err() == nil; {
			known := published
			for published < len(trace.Posts) && !trace.Posts[published].After(now) {
				published++
			}
			document := newest(trace.Posts[:published])
			next := plan(now, document, min(published-known, len(document)))
			// Traces tick in seconds, and a policy with no minimum must not stall.
			now = now.Add(max(next.Sub(now), time.Second))
			if !yield(now) {
				return
			}
		}
	}
}

// WritePolls writes the rule's polls after enrolment as CSV, with the columns
// feed and time, in Unix seconds.
func (r Rule) WritePolls(ctx context.Context, w io.Writer, traces []Trace) error {
	table := csv.NewWriter(w)
	if err := table.Write([]string{"feed", "time"}); err != nil {
		return err
	}
	for _, trace := range traces {
		for poll := range r.polls(ctx, trace) {
			if err := table.Write([]string{trace.Feed, strconv.FormatInt(poll.Unix(), 10)}); err != nil {
				return err
			}
		}
	}
	table.Flush()
	return cmp.Or(table.Error(), ctx.Err())
}
