package schedule_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/poller/replay"
	"feedweir/poller/schedule"
)

func pollsOf(trace replay.Trace, policy schedule.Policy) []time.Time {
	return slices.Collect(replay.Strategy(policy).Polls(context.Background(), trace))
}

// on returns a time on the nth day after a Monday.
func on(day int, clock time.Duration) time.Time {
	return time.Date(2024, time.January, 8+day, 0, 0, 0, 0, time.UTC).Add(clock)
}

// story is twenty weeks of a feed and of auto's polls. The feed is enrolled after four.
type story struct{ posts, polls []time.Time }

const lastDay = 140

func tell(policy schedule.Policy, postsOn func(day int) []time.Duration) (s story) {
	for day := range lastDay {
		for _, clock := range postsOn(day) {
			s.posts = append(s.posts, on(day, clock))
		}
	}
	slices.SortFunc(s.posts, time.Time.Compare)
	s.polls = pollsOf(replay.Trace{Enrolled: on(28, 7*time.Minute), End: on(lastDay, 0), Posts: s.posts}, policy)
	return s
}

// delay is the mean wait of the posts from that day on.
func (s story) delay(from int) time.Duration {
	var sum time.Duration
	posts := s.posts[firstFrom(s.posts, on(from, 0)):]
	for _, post := range posts {
		sum += s.polls[firstFrom(s.polls, post)].Sub(post)
	}
	return sum / time.Duration(len(posts))
}

func (s story) pollsBetween(from, to time.Time) int {
	return firstFrom(s.polls, to) - firstFrom(s.polls, from)
}

func (s story) shortestWait() time.Duration {
	shortest := 24 * time.Hour
	for i, poll := range s.polls[1:] {
		shortest = min(shortest, poll.Sub(s.polls[i]))
	}
	return shortest
}

func firstFrom(times []time.Time, t time.Time) int {
	i, _ := slices.BinarySearchFunc(times, t, time.Time.Compare)
	return i
}

func at(clocks ...time.Duration) []time.Duration { return clocks }

// scatter returns n random times in the span that begins at from.
func scatter(random *rand.Rand, n int, from, span time.Duration) (clocks []time.Duration) {
	for range n {
		clocks = append(clocks, from+time.Duration(random.Int64N(int64(span))).Truncate(time.Second))
	}
	return clocks
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestAutoPollsJustAfterAWeeklyShow(t *testing.T) {
	s := tell(schedule.Policy{}, func(day int) []time.Duration {
		if day%7 != 2 {
			return nil
		}
		return at(17*time.Hour + 40*time.Minute)
	})
	if delay, polls := s.delay(28), s.pollsBetween(on(70, 0), on(lastDay, 0)); delay > 2*time.Minute || polls > 3*70 {
		t.Errorf("delay %v, with %d polls in 70 days", delay, polls)
	}
}

func TestAutoRestsAtNightAndAtWeekends(t *testing.T) {
	random := seeded()
	s := tell(schedule.Policy{}, func(day int) []time.Duration {
		if day%7 >= 5 {
			return nil
		}
		return scatter(random, 6, 9*time.Hour, 8*time.Hour)
	})
	const wednesday, saturday = 128, 131
	working := s.pollsBetween(on(wednesday, 9*time.Hour), on(wednesday, 17*time.Hour))
	night := s.pollsBetween(on(wednesday, -3*time.Hour), on(wednesday, 5*time.Hour))
	weekend := s.pollsBetween(on(saturday, 9*time.Hour), on(saturday, 17*time.Hour))
	if working < 16 || night > working/3 || weekend > working/3 {
		t.Errorf("polls in eight hours: %d on a working day, %d at night, %d on Saturday", working, night, weekend)
	}
}

func TestAutoSkipsTheSecondSlotOnceTheFirstWasTaken(t *testing.T) {
	random := seeded()
	s := tell(schedule.Policy{}, func(int) []time.Duration {
		return at(time.Duration(9+random.IntN(2)) * time.Hour)
	})
	if delay := s.delay(28); delay > 3*time.Minute {
		t.Errorf("delay %v", delay)
	}
	for _, post := range s.posts[100:] {
		if post.Hour() == 9 && s.pollsBetween(post.Add(30*time.Minute), post.Add(90*time.Minute)) > 0 {
			t.Errorf("polled an hour after the post of %v", post)
		}
	}
}

func TestAutoStaysForTheRestOfAClump(t *testing.T) {
	random := seeded()
	s := tell(schedule.Policy{}, func(day int) []time.Duration {
		if day%9 != 0 {
			return nil
		}
		first := scatter(random, 1, 0, 24*time.Hour)[0]
		return at(first, first+150*time.Minute, first+5*time.Hour, first+450*time.Minute)
	})
	var during, between int
	for _, post := range s.posts[24:56] {
		during += s.pollsBetween(post, post.Add(4*time.Hour))
		between += s.pollsBetween(post.Add(48*time.Hour), post.Add(52*time.Hour))
	}
	if during < 2*between {
		t.Errorf("%d polls after posts, and %d at the same hours two days on", during, between)
	}
}

func TestAutoFollowsAChangedHabit(t *testing.T) {
	s := tell(schedule.Policy{}, func(day int) []time.Duration {
		if day < 100 {
			return at(6 * time.Hour)
		}
		return at(19 * time.Hour)
	})
	if delay := s.delay(107); delay > 5*time.Minute {
		t.Errorf("delay %v from a week after the change", delay)
	}
}

func TestAutoKeepsItsFloorsHoweverEager(t *testing.T) {
	random := seeded()
	for name, c := range map[string]struct {
		postsOn func(day int) []time.Duration
		want    time.Duration
	}{
		"busy":              {func(int) []time.Duration { return scatter(random, 10, 0, 24*time.Hour) }, 15 * time.Minute},
		"every other day":   {func(day int) []time.Duration { return scatter(random, day%2, 0, 24*time.Hour) }, time.Hour},
		"one batch of many": {func(day int) []time.Duration { return scatter(random, 45*max(0, 1-(day-27)*(day-27)), 0, time.Hour) }, time.Hour},
	} {
		if got := tell(schedule.Policy{Eagerness: 100}, c.postsOn).shortestWait(); got != c.want {
			t.Errorf("%s: the shortest wait is %v, want %v", name, got, c.want)
		}
	}
}

func TestAutoKeepsUpWithAFeedThatOutrunsItsMemory(t *testing.T) {
	posts := scatter(seeded(), 3*2000, 0, 72*time.Hour)
	slices.Sort(posts)
	trace := replay.Trace{Enrolled: on(0, time.Hour), End: on(3, 0)}
	for _, clock := range posts {
		trace.Posts = append(trace.Posts, on(0, clock))
	}
	if polls := (story{polls: pollsOf(trace, schedule.Policy{})}).pollsBetween(on(1, 0), on(3, 0)); polls < 2*90 {
		t.Errorf("%d polls in two days, want nearly one every 15 minutes", polls)
	}
}

func TestEagernessBuysFreshnessWithPolls(t *testing.T) {
	stories := map[float64]story{}
	for _, eagerness := range []float64{0.5, 1} {
		random := seeded()
		stories[eagerness] = tell(schedule.Policy{Eagerness: eagerness}, func(day int) []time.Duration {
			return scatter(random, day%2, 0, 24*time.Hour)
		})
	}
	lazy := stories[0.5]
	eager := stories[1]
	if ratio := float64(len(eager.polls)) / float64(len(lazy.polls)); ratio < 1.7 || ratio > 2.3 || eager.delay(28) >= lazy.delay(28) {
		t.Errorf("twice the eagerness makes %.1f times the polls, and takes the delay from %v to %v", ratio, lazy.delay(28), eager.delay(28))
	}
}

func TestAutoSlowsToDailyOnASilentFeed(t *testing.T) {
	s := story{polls: pollsOf(replay.Trace{Enrolled: on(0, 0), End: on(2000, 0)}, schedule.Policy{})}
	if first, last := s.pollsBetween(on(0, 0), on(1, 0)), s.pollsBetween(on(1990, 0), on(2000, 0)); first < 8 || last != 10 {
		t.Errorf("%d polls on the first day, and %d in the last ten", first, last)
	}
}

func TestAutoSaysWhy(t *testing.T) {
	poll := schedule.Poll{At: on(30, 8*time.Hour)}
	if plan, _ := schedule.Next(schedule.Policy{}, schedule.State{}, poll); !strings.HasPrefix(plan.Reason, "No post's time is known") {
		t.Errorf("with no posts: %q", plan.Reason)
	}
	for day := range 30 {
		poll.New = append(poll.New, schedule.Post{Dated: on(day, 9*time.Hour), Seen: poll.At})
	}
	plan, _ := schedule.Next(schedule.Policy{}, schedule.State{}, poll)
	if !plan.At.Equal(on(30, 9*time.Hour+time.Minute)) || plan.Reason != "The feed posts about once a day, often just before the time of this poll." {
		t.Errorf("polls at %v because %q", plan.At, plan.Reason)
	}
}

func TestAnUndatedDocumentIsNotTakenForAQuietFeed(t *testing.T) {
	empty, _ := schedule.Next(schedule.Policy{}, schedule.State{}, schedule.Poll{At: on(0, 0)})
	undated, _ := schedule.Next(schedule.Policy{}, schedule.State{}, schedule.Poll{At: on(0, 0), New: make([]schedule.Post, 10)})
	if undated.At.After(on(0, 2*time.Hour)) || !empty.At.After(undated.At) {
		t.Errorf("polls an undated feed at %v, and an empty one at %v", undated.At, empty.At)
	}
}

func TestAHostsPriceStretchesWaitsButNotDemand(t *testing.T) {
	poll := schedule.Poll{At: on(20, 0)}
	for _, clock := range scatter(seeded(), 200, 0, 20*24*time.Hour) {
		poll.New = append(poll.New, schedule.Post{Dated: on(0, clock), Seen: poll.At})
	}
	usual, _ := schedule.Next(schedule.Policy{}, schedule.State{}, poll)
	dear, _ := schedule.Next(schedule.Policy{Price: 100}, schedule.State{}, poll)
	if dear.At.Sub(poll.At) < 4*usual.At.Sub(poll.At) || dear.Demand != usual.Demand || !strings.Contains(dear.Reason, "crowded") {
		t.Errorf("at the usual price %+v, and at a hundred times that %+v", usual, dear)
	}
}

func TestADailyPollMovesToTheFeedsHour(t *testing.T) {
	s := tell(schedule.Policy{Eagerness: 0.05}, func(day int) []time.Duration {
		if day%3 != 0 {
			return nil
		}
		return at(6 * time.Hour)
	})
	if delay := s.delay(35); delay > time.Hour {
		t.Errorf("delay %v", delay)
	}
}

// On a crowded host, Sunday's poll may be days late, and Monday's posts wait for it.
func TestAWeekendDoesNotSendAFeedToTheBackOfTheQueue(t *testing.T) {
	slackOn := func(today int) time.Duration {
		poll := schedule.Poll{At: on(today, 0)}
		for day := range today {
			if day%7 < 5 {
				poll.New = append(poll.New, schedule.Post{Dated: on(day, 9*time.Hour), Seen: poll.At})
			}
		}
		plan, _ := schedule.Next(schedule.Policy{Price: 1e4}, schedule.State{}, poll)
		return plan.Slack
	}
	if wednesday, saturday := slackOn(72), slackOn(75); saturday > 3*wednesday {
		t.Errorf("slack is %v on a Wednesday, and %v on a Saturday", wednesday, saturday)
	}
}
