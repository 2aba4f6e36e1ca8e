package feeds

import (
	"math"
	"time"
)

// Forever is the retention of a feed whose history never expires.
const Forever = time.Duration(math.MaxInt64)

// RetentionOr returns how long the feed's history is kept, given the default.
func (s *Settings) RetentionOr(standard time.Duration) time.Duration {
	if s.Retention == nil {
		return standard
	}
	return *s.Retention
}

// Mirrors reports whether the feed keeps no history, and believes a removal at once.
func (s *Settings) Mirrors() bool { return s.Retention != nil && *s.Retention == 0 }

// LastArchivePage returns the newest page of the archive that readers get, or zero.
func (f *Feed) LastArchivePage() Version {
	if f.Settings.Mirrors() {
		return 0
	}
	return f.Edition.Archive.Last
}
