// Package push keeps WebSub's state in both directions: our subscriptions at
// publishers' hubs, and our own hub's subscribers, verifications and deliveries.
// An outbox tells both of changes to feeds.
package push

import (
	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
)

// batchSize is how many records share a commit. More would keep the first
// subscriber waiting, and fewer the last.
const batchSize = 48

// State has the operations on WebSub's records.
type State struct {
	db    *db.DB
	feeds *catalog.Writer
}

// New returns the WebSub state of a database, which from then on hears of every change to a feed.
func New(d *db.DB, feeds *catalog.Writer) *State {
	feeds.Observe(noteChange)
	feeds.Observe(noteMissedPush)
	return &State{d, feeds}
}
