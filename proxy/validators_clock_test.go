package proxy

import (
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

func TestARestoreCountsThoughTheOneBeforeHasALaterDate(t *testing.T) {
	const version = feeds.Version(3000)
	first := []db.Restore{{At: time.Unix(2000, 0)}}
	tag := markedValidators("feed", version, first).etag[0]
	if got := beforeLoss("feed", version, tag, first); got != version {
		t.Errorf("after the first restore the reader has version %d, want %d", got, version)
	}
	if got := beforeLoss("feed", version, tag, []db.Restore{{At: time.Unix(1000, 0)}}); got != 999 {
		t.Errorf("after the second the reader has version %d, want 999", got)
	}
}
