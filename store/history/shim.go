package history

import (
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
)

// ReadStored is Headlines, until package events has moved to that.
func ReadStored(r db.Reader, feed feeds.Feed) (stored diff.Stored, err error) {
	stored.Ledger.Headlines, err = Headlines(r, feed.ID)
	return stored, err
}
