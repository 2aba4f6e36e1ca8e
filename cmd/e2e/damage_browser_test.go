package e2e

import (
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

func TestDamagedFeedIsNamedAndRemovedInABrowser(t *testing.T) {
	b, publisher := newBrowser(t), newOrigin(t)
	n := startNode(t, "--admin-password", adminPassword)
	o := &operator{browser: b, base: n.url}
	o.logIn(n.url)
	o.addFeed(publisher.publish("/whole", atomFeed("", 1)))
	id := o.addFeed(publisher.publish("/damaged", atomFeed("", 2)))
	n.stop()
	damageFeedRecord(t, n.data, id)
	n.start()

	o.open(n.url + "/admin/feeds")
	o.click("Overview")
	o.expect(".broken", "1 damaged record")
	o.inspect("overview-damaged")
	o.click("Remove the feed")
	o.click("Remove")
	if o.await("Removed 1 feed."); strings.Contains(o.text("main"), "damaged") {
		t.Error("the overview still tells of damage")
	}
}

func damageFeedRecord(t *testing.T, dir, id string) {
	db, err := badger.Open(badger.DefaultOptions(dir).WithLogger(nil))
	must(t, err)
	defer db.Close()
	must(t, db.Update(func(tx *badger.Txn) error {
		item, err := tx.Get([]byte("rfeeds\x00" + id))
		if err != nil {
			return err
		}
		value, err := item.ValueCopy(nil)
		if err != nil {
			return err
		}
		value[len(value)/2] ^= 1
		return tx.Set(item.KeyCopy(nil), value)
	}))
}
