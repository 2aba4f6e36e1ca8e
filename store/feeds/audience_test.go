package feeds

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestASketchCountsWithinATenthAndStaysSmall(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	var sketch Sketch
	seen := 0
	for _, readers := range []int{1, 3, 100, 5000, 10_000, 1_000_000} {
		for ; seen < readers; seen++ {
			if reader := dice.Uint64(); !sketch.Covers(reader) {
				sketch = sketch.Union(SketchOf(reader))
			}
		}
		if got := sketch.Count(); math.Abs(float64(got-readers)) > 0.1*float64(readers) || len(sketch.Registers) > min(readers, 2048) {
			t.Errorf("%d readers count as %d, in %d registers", readers, got, len(sketch.Registers))
		}
	}
}

func TestAnAudienceHasTwoDays(t *testing.T) {
	var a Audience
	now := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	for day, step := range []struct {
		readers Sketch
		want    int
	}{
		{Sketch{Reports: []Report{{1, 40}, {1, 42}, {2, 8}}}, 50},
		{SketchOf(1 << 61), 51},
		{SketchOf(1 << 61), 1},
	} {
		a.Add(step.readers, now.AddDate(0, 0, day))
		if got := a.Count(); got != step.want {
			t.Errorf("day %d: got %d, want %d", day, got, step.want)
		}
	}
}
