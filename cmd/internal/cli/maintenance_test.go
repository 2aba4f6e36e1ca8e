package cli

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

// runsIn counts the passes that the real trigger starts in one life of a process. It needs a fake clock.
func runsIn(life, mean time.Duration, dice *rand.Rand) (runs int) {
	ctx, cancel := context.WithTimeout(context.Background(), life)
	defer cancel()
	trigger(ctx, mean, dice, func() { runs++ })
	return runs
}

// wantShare allows four standard deviations.
func wantShare(t *testing.T, what string, count, trials int, odds float64) {
	t.Helper()
	if got := float64(count) / float64(trials); math.Abs(got-odds) > 4*math.Sqrt(odds*(1-odds)/float64(trials)) {
		t.Errorf("%s in %.4f of %d trials, want about %.4f", what, got, trials, odds)
	}
}

func TestTheTriggerHasTheOddsThatTheManualGives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The odds depend on the ratio of the day to the mean, so both are cut a hundredfold.
		const day, mean, days = 24 * time.Hour / 100, 10 * time.Hour / 100, 2000
		dice := rand.New(rand.NewPCG(1, 2))
		var inOneDay, inTwoDays, overEight, overTwentyFour, yesterday int
		for d := range days {
			runs := runsIn(day, mean, dice)
			inOneDay += min(runs, 1)
			inTwoDays += d % 2 * min(runs+yesterday, 1)
			overEight += min(runs/9, 1)
			overTwentyFour += min(runs/25, 1)
			yesterday = runs
		}
		wantShare(t, "a run in a day", inOneDay, days, 0.909)
		wantShare(t, "a run in two days", inTwoDays, days/2, 0.992)
		wantShare(t, "more than 8 in a day", overEight, days, 0.00086)
		wantShare(t, "more than 24 in a day", overTwentyFour, days, 0)
	})
}

func TestShortLivesGetTheirShareOfMaintenanceAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lives, life, mean = 50_000, 400 * time.Millisecond, time.Minute
		dice, runs := rand.New(rand.NewPCG(3, 4)), 0
		for range lives {
			runs += runsIn(life, mean, dice)
		}
		wantShare(t, "a run", runs, lives, float64(life)/float64(mean))
	})
}
