package schedule

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestFirstPollStartsACheapestPlan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var posts outlook
		for k := range posts {
			posts[k] = rapid.SampledFrom([]float64{0, 0.001, 0.03, 0.2, 5}).Draw(t, "posts")
		}
		price := rapid.Float64Range(0.001, 20).Draw(t, "price")
		floor := rapid.IntRange(1, 8).Draw(t, "floor")

		// via[k] is the cost from j on if the next poll is at k, found by trying all.
		var cost, via [planSlots + 1]float64
		for j := planSlots - 1; j >= 0; j-- {
			var pending, waited float64
			for k := j + 1; k <= planSlots; k++ {
				waited += pending
				pending += posts[k-1]
				via[k] = price + waited + cost[k]
				if k < min(j+floor, planSlots) {
					via[k] = math.Inf(1)
				}
			}
			cost[j] = slices.Min(via[j+1:])
		}
		if k, _ := firstPoll(&posts, price, floor); k < floor || via[k] > cost[0]+1e-6 {
			t.Fatalf("a first poll at %d costs %v, and the best %v", k, via[k], cost[0])
		}
	})
}
