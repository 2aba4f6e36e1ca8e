package scale

import (
	"testing"
	"time"

	"feedweir/cmd/feedbench/internal/world"
)

func TestThreeRequestsInASecondAreABurst(t *testing.T) {
	traffic := newTraffic(2)
	note := func(host, millis int) { traffic.note(world.Poll{Host: host, At: time.UnixMilli(int64(millis))}) }
	note(0, 0)
	note(1, 100)
	note(0, 1700)
	note(0, 900)
	if gap, burst := traffic.closest(); gap != "800 ms" || burst != nil {
		t.Errorf("got %s and %v, want 800 ms and no burst", gap, burst)
	}
	note(0, 1800)
	if _, burst := traffic.closest(); burst == nil {
		t.Error("got no burst")
	}
}
