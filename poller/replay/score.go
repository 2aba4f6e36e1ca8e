package replay

import (
	"context"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// halfDayMinutes is the product of polls a day and delay at any fixed interval.
const halfDayMinutes = 12 * 60

// Figures scores a list of feeds as if all ran at once: each feed's polls,
// posts and delays are first divided by the days for which it was replayed.
// With no posts to score, the delays and the gain are zero.
type Figures struct {
	Feeds int `json:"feeds"`
	// Polls is the mean per feed and day.
	Polls float64 `json:"polls"`
	// Delay is the mean time from a post to the next poll.
	Delay float64 `json:"delay_minutes"`
	// FeedDelay is the mean over feeds of each one's mean delay.
	FeedDelay float64 `json:"feed_delay_minutes"`
	// Gain is how many times more requests fixed polling needs for the same Delay.
	Gain float64 `json:"gain"`
	// Missed counts the posts that had left the document by the next poll.
	Missed int `json:"missed"`
	// Reader is set if the replay had one.
	Reader *ReaderFigures `json:"reader,omitempty"`
}

// ReaderFigures set a reader behind feedweir beside one that goes direct at the same times.
type ReaderFigures struct {
	// DirectPolls is the reader's visits per feed and day.
	DirectPolls float64 `json:"direct_polls"`
	// Later is the mean time by which a post reaches the reader later than directly.
	Later float64 `json:"later_minutes"`
	// FeedLater is the mean over feeds of each one's mean.
	FeedLater float64 `json:"feed_later_minutes"`
}

// Result is how a rule did on a list of feeds.
type Result struct {
	Strategy string `json:"strategy"`
	Figures
	// KindGain is the geometric mean of the kinds' gains.
	KindGain float64            `json:"kind_gain"`
	Kinds    map[string]Figures `json:"kinds"`
}

// Run replays the traces, on all cores unless they share a host. It calls
// progress after each trace, from several goroutines.
func (r Rule) Run(ctx context.Context, traces []Trace, progress func()) (Result, error) {
	tallies := make([]tally, len(traces))
	for i := range traces {
		tallies[i] = newTally(&traces[i], r.visits)
	}
	size := 1
	if r.hostGap > 0 {
		size = len(traces)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from := 0; from < len(traces); from += size {
		group.Go(func() error {
			for i, poll := range r.allPolls(ctx, traces[from:from+size]) {
				tallies[from+i].add(poll)
				if traces[from+i].over(poll) {
					progress()
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	return summarise(r.Name, tallies), nil
}

// tally is what happened to one feed.
type tally struct {
	kind                 string
	days, delayMinutes   float64
	polls, posts, missed int
	// waiting holds the dates of the posts that no poll has found yet.
	waiting []time.Time
	lag     time.Duration

	// visits are the reader's, if there is one. It has had so many posts, in sum laterMinutes later than directly.
	visits        []time.Time
	visited, read int
	laterMinutes  float64
}

func newTally(trace *Trace, visits []time.Time) tally {
	waiting := trace.Posts[trace.shown(trace.Enrolled):]
	return tally{
		kind: trace.Kind, days: trace.End.Sub(trace.Enrolled).Hours() / 24, posts: len(waiting), waiting: waiting, lag: trace.Lag,
		visits: visits, visited: len(after(visits, trace.Enrolled)) - len(after(visits, trace.End)),
	}
}

func (t *tally) add(poll time.Time) {
	found := 0
	by := poll.Add(-t.lag)
	for ; found < len(t.waiting) && !t.waiting[found].After(by); found++ {
		t.delayMinutes += by.Sub(t.waiting[found]).Minutes()
		if visit, ok := nextVisit(t.visits, poll); ok {
			direct, _ := nextVisit(t.visits, t.waiting[found].Add(t.lag))
			t.laterMinutes += visit.Sub(direct).Minutes()
			t.read++
		}
	}
	t.waiting = t.waiting[found:]
	t.polls++
	t.missed += max(0, found-documentSize)
}

func summarise(name string, tallies []tally) Result {
	byKind := map[string][]tally{}
	for _, t := range tallies {
		byKind[t.kind] = append(byKind[t.kind], t)
	}
	result := Result{Strategy: name, Figures: figures(tallies), Kinds: map[string]Figures{}}
	var logGains, scored float64
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		f := figures(byKind[kind])
		result.Kinds[kind] = f
		if f.Gain > 0 {
			logGains += math.Log(f.Gain)
			scored++
		}
	}
	if scored > 0 {
		result.KindGain = math.Exp(logGains / scored)
	}
	return result
}

func figures(tallies []tally) Figures {
	f := Figures{Feeds: len(tallies)}
	var dailyPosts, dailyDelay, feedDelays, posting float64
	for _, t := range tallies {
		f.Polls += float64(t.polls) / t.days / float64(len(tallies))
		f.Missed += t.missed
		if t.posts > 0 {
			dailyPosts += float64(t.posts) / t.days
			dailyDelay += t.delayMinutes / t.days
			feedDelays += t.delayMinutes / float64(t.posts)
			posting++
		}
	}
	if dailyDelay > 0 {
		f.Delay = dailyDelay / dailyPosts
		f.FeedDelay = feedDelays / posting
		f.Gain = halfDayMinutes / (f.Delay * f.Polls)
	}
	if len(tallies) > 0 && tallies[0].visits != nil {
		f.Reader = readerFigures(tallies)
	}
	return f
}

func readerFigures(tallies []tally) *ReaderFigures {
	var f ReaderFigures
	var dailyPosts, dailyLater, feedsLater, posting float64
	for _, t := range tallies {
		f.DirectPolls += float64(t.visited) / t.days / float64(len(tallies))
		if t.read > 0 {
			dailyPosts += float64(t.read) / t.days
			dailyLater += t.laterMinutes / t.days
			feedsLater += t.laterMinutes / float64(t.read)
			posting++
		}
	}
	if posting > 0 {
		f.Later = dailyLater / dailyPosts
		f.FeedLater = feedsLater / posting
	}
	return &f
}
