package schedule_test

import (
	"testing"
	"time"

	"feedweir/poller/schedule"
)

// followDaily polls a feed that dates a post 9:00 each day and shows it
// lag(day) later. It returns the mean wait of the posts from one day up to another.
func followDaily(from, to int, lag func(day int) time.Duration) time.Duration {
	var state schedule.State
	var waited time.Duration
	for day, now := 0, on(20, 7*time.Minute); day < to; {
		poll := schedule.Poll{At: now}
		for ; day < to && !on(day, 9*time.Hour+lag(day)).After(now); day++ {
			poll.New = append(poll.New, schedule.Post{Dated: on(day, 9*time.Hour), Seen: now})
			if day >= from {
				waited += now.Sub(on(day, 9*time.Hour+lag(day)))
			}
		}
		var plan schedule.Plan
		plan, state = schedule.Next(schedule.Policy{}, state, poll)
		now = plan.At
	}
	return waited / time.Duration(to-from)
}

func TestAutoLearnsHowLatePostsShow(t *testing.T) {
	for _, lag := range []time.Duration{0, 3 * time.Minute, 10 * time.Minute, 25 * time.Minute} {
		if wait := followDaily(25, 225, func(int) time.Duration { return lag }); wait > 7*time.Minute {
			t.Errorf("posts that show %v late wait %v more", lag, wait)
		}
	}
}

func TestAutoCopesWithALagThatVaries(t *testing.T) {
	dice := seeded()
	lags := scatter(dice, 226, 0, 10*time.Minute) // as behind a cache
	if wait := followDaily(25, 225, func(day int) time.Duration { return lags[day] }); wait > 15*time.Minute {
		t.Errorf("posts wait %v", wait)
	}
}

func TestOneLatePostIsForgotten(t *testing.T) {
	wait := followDaily(100, 130, func(day int) time.Duration {
		if day == 30 {
			return 40 * time.Minute
		}
		return 0
	})
	if wait > 3*time.Minute {
		t.Errorf("ten weeks on, posts still wait %v", wait)
	}
}
