package words

import (
	"testing"
	"time"
)

func TestWordsForNumbers(t *testing.T) {
	now := time.Now()
	for _, c := range [][2]string{
		{Number(1234567), "1,234,567"}, {Number(-123), "-123"}, {Count(1, "entry"), "1 entry"}, {Count(0, "entry"), "0 entries"}, {Count(2, "day"), "2 days"},
		{Count(2, "first fetch"), "2 first fetches"}, {Count(2, "new entry"), "2 new entries"}, {Bytes(1 << 20), "1 MiB"},
		{Bytes(999), "999 B"}, {Bytes(1536), "1.5 KiB"}, {Relative(now.Add(-50*time.Hour), now), "2 days ago"}, {Relative(now.Add(time.Hour), now), "in 60 min"},
		{Sentence("a.example said no"), "a.example said no."}, {Sentence("élan"), "Élan."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
