package cli

import "testing"

func TestALargeHeapGrowsByLessThanItsSize(t *testing.T) {
	t.Parallel()
	for live, want := range map[uint64]int{0: 100, 20 << 20: 100, 96 << 20: 100, 192 << 20: 50, 384 << 20: 25, 64 << 30: 25} {
		if got := growthPercent(live); got != want {
			t.Errorf("a heap of %d bytes may grow by %d%%, want %d%%", live, got, want)
		}
	}
}
