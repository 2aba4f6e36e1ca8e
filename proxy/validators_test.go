package proxy

import (
	"strings"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

func TestATagFromBeforeARestoreCountsOnlyUpToIt(t *testing.T) {
	t.Parallel()
	restoredAt := func(seconds ...int64) (restores []db.Restore) {
		for _, second := range seconds {
			restores = append(restores, db.Restore{At: time.Unix(second, 0)})
		}
		return restores
	}
	now := restoredAt(1000, 3000)
	for _, c := range []struct {
		what          string
		then          []db.Restore
		version, want feeds.Version
	}{
		{"before any restore", nil, 999, 999},
		{"ahead of the clock at the first", nil, 1005, 999},
		{"between the two", restoredAt(1000), 2000, 2000},
		{"ahead of the clock at the second", restoredAt(1000), 3000, 2999},
		{"after a restore that was itself lost", restoredAt(1000, 2500), 3005, 2999},
		{"after both", now, 3005, 3005},
	} {
		tag := markedValidators("id", c.version, c.then).etag[0]
		for _, sent := range []string{tag, strings.TrimSuffix(tag, `"`) + `-gzip"`} {
			if got := beforeLoss("id", c.version, sent, now); got != c.want {
				t.Errorf("%s: %s counts as %d, want %d", c.what, sent, got, c.want)
			}
		}
		if same := tag == markedValidators("id", c.version, now).etag[0]; same != (c.version == c.want) {
			t.Errorf("%s: is the tag %s still given? %v", c.what, tag, same)
		}
	}
}
