//go:build steppedclock

package cli

import (
	"os"
	"time"
)

// wallClock lets a test step the store's clock. It is ahead by the length of time,
// such as -720h, in the file that STEPPED_CLOCK names. Replace that file by renaming.
func wallClock() func() time.Time {
	path := os.Getenv("STEPPED_CLOCK")
	return func() time.Time {
		text, _ := os.ReadFile(path) // without one, the clock is right
		ahead, _ := time.ParseDuration(string(text))
		return time.Now().Add(ahead)
	}
}
