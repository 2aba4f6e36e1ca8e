package catalog

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// lockAddressKey returns the id under an address's key, or "" if there is none.
// A damaged record is rebuilt by a search of all feeds, or the feed would be enrolled twice.
func lockAddressKey(t *db.Tx, key string) (string, error) {
	id, err := addresses.Lock(t, key)
	if !errors.Is(err, db.ErrDamaged) {
		return db.OrZero(id, err)
	}
	for row, err := range feedTable.Scan(t, engine.Range{}) {
		if err != nil {
			return "", err
		}
		if slices.Contains(feeds.AddressKeys(&row.Value), key) {
			return row.Key, addresses.Put(t, key, row.Key)
		}
	}
	return "", addresses.Delete(t, key)
}

// Recount corrects the count of feeds, which damage may have made wrong. It
// adds the error that one snapshot shows, so feeds may come and go meanwhile.
// Only one may run at a time.
func Recount(ctx context.Context, d *db.DB) error {
	missed, err := db.View(ctx, d, func(r db.Reader) (int, error) {
		count := 0
		for record, err := range r.Scan(feedTable.Name(), engine.Range{}) {
			if err != nil {
				return 0, err
			}
			if feed, _ := feedTable.Decode(r, record); !feeds.IsView(record.Key) {
				count += counted(&feed) // a damaged one counts, until it is removed
			}
		}
		stored, err := feedCount.Get(r)
		return count - stored, err
	})
	if err != nil || missed == 0 {
		return err
	}
	return d.Update(ctx, func(t *db.Tx) error {
		_, err := feedCount.Add(t, missed)
		return err
	})
}
