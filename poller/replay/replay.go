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
	"strconv"
	"time"

	"feedweir/poller/schedule"
	"feedweir/store/polling/ration"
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
	// the first poll at or after End, plus Lag.
	Enrolled, End time.Time
	// Posts is sorted, and includes those from before Enrolled.
	Posts []time.Time
	// Lag is how long after its date each post shows. No rule is told.
	Lag time.Duration
}

// shown counts the posts that have shown by a time.
func (t *Trace) shown(by time.Time) int { return len(t.Posts) - len(after(t.Posts, by.Add(-t.Lag))) }

// over reports whether a poll is the last: it has seen all that there is.
func (t *Trace) over(poll time.Time) bool { return !poll.Before(t.End.Add(t.Lag)) }

// Rule is a way of polling: a strategy under a policy, or another reader's rule.
type Rule struct {
	Name string
	// start begins a feed of which nothing is known.
	start func() planner
	// hostGap, unless zero, puts all feeds on one host with that gap.
	hostGap time.Duration
	// visits are the times at which a reader asks for every feed, if there is one.
	visits []time.Time
}

// A planner plans the poll after the one at now, at the host's price. The last
// fresh entries of the document, which is sorted, are new. It may set the reader's timing.
type planner func(now time.Time, document []time.Time, fresh int, price float64, reader *reader) (time.Time, ration.Share)

// Strategy is the rule that the daemon follows under the policy.
func Strategy(policy schedule.Policy) Rule {
	return Rule{Name: string(policy.Strategy), start: func() planner {
		var state schedule.State
		var posts []schedule.Post
		return func(now time.Time, document []time.Time, fresh int, price float64, reader *reader) (time.Time, ration.Share) {
			posts = posts[:0]
			for _, published := range document[len(document)-fresh:] {
				posts = append(posts, schedule.Post{Dated: published, Seen: now})
			}
			priced := policy
			priced.Price = price
			var plan schedule.Plan
			readers := schedule.Readers{
				Visits: reader.log, Delay: reader.delay, Window: len(document), Previous: reader.timing,
				HostDemand: reader.hostDemand, HostFeeds: reader.hostFeeds,
			}
			plan, state = schedule.Next(priced, state, schedule.Poll{At: now, New: posts, Readers: &readers})
			reader.timing = plan.Timing
			return plan.At, ration.Share{Urgent: policy.Urgent, Slack: plan.Slack, Demand: plan.Demand}
		}
	}}
}

// A follower is one feed as a rule polls it.
type follower struct {
	trace  *Trace
	plan   planner
	seen   int // of the trace's posts
	reader reader
}

func (r Rule) follow(trace *Trace) follower {
	return follower{trace: trace, plan: r.start(), reader: reader{coming: after(r.visits, trace.Enrolled)}}
}

// poll fetches the feed, and returns its next poll.
func (f *follower) poll(now time.Time, price float64) (time.Time, ration.Share) {
	known := f.seen
	f.seen = f.trace.shown(now)
	document := newest(f.trace.Posts[:f.seen])
	f.reader.catchUp(now)
	next, share := f.plan(now, document, min(f.seen-known, len(document)), price, &f.reader)
	next = f.reader.await(now, next)
	// Traces tick in seconds, and a policy with no minimum must not stall.
	return now.Add(max(next.Sub(now), time.Second)), share
}

// Polls yields the rule's polls after enrolment, for a feed with a host to
// itself. It stops early once ctx is done.
func (r Rule) Polls(ctx context.Context, trace Trace) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		feed := r.follow(&trace)
		for now := trace.Enrolled; !trace.over(now) && ctx.Err() == nil; {
			now, _ = feed.poll(now, 1)
			if !yield(now) {
				return
			}
		}
	}
}

// allPolls yields the polls after enrolment, each with the index of its trace:
// in order of time on a shared host, and else feed by feed.
func (r Rule) allPolls(ctx context.Context, traces []Trace) iter.Seq2[int, time.Time] {
	if r.hostGap > 0 {
		return r.pollsOnOneHost(ctx, traces)
	}
	return func(yield func(int, time.Time) bool) {
		for i, trace := range traces {
			for poll := range r.Polls(ctx, trace) {
				if !yield(i, poll) {
					return
				}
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
	for i, poll := range r.allPolls(ctx, traces) {
		if err := table.Write([]string{traces[i].Feed, strconv.FormatInt(poll.Unix(), 10)}); err != nil {
			return err
		}
	}
	table.Flush()
	return cmp.Or(table.Error(), ctx.Err())
}
