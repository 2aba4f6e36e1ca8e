//go:build !steppedclock

package cli

import "time"

// wallClock is nil, which leaves the store its own: the system's or the database's.
func wallClock() func() time.Time { return nil }
