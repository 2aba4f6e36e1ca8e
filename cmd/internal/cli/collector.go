package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector keeps a large heap from doubling between collections, as Go
// would let it. Ours is then mostly bodies, which cost nothing to mark, so
// collecting more often is cheap. GOGC, if set, has the last word.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	// The next collection finds this object dead, and so calls us again.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}

// growthPercent lets a heap grow by 96 MiB, but by at least a quarter and at most by its own size.
func growthPercent(live uint64) int {
	const headroom = 96 << 20
	return int(min(max(100*headroom/max(live, 1), 25), 100))
}
