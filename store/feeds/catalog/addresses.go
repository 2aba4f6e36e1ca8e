package catalog

import (
	"context"
	"errors"
	"slices"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

// addresses has a feed's id under each of its feeds.AddressKeys.
const addresses = db.Table[string](engine.Addresses)

// ErrDuplicate means that another feed has the same address and credentials.
var ErrDuplicate = errors.New("another feed has this address and these credentials")

func keyOf(address feeds.Address, request feeds.Request) string {
	return feeds.AddressKey(address.URL, feeds.WithCredentials(address, request))
}

// Find returns the feed at an address. It finds a private feed only if the
// address holds its credentials.
func (c *Catalog) Find(ctx context.Context, address feeds.Address) (feeds.Feed, error) {
	return db.View(ctx, c.db, func(r db.Reader) (feed feeds.Feed, _ error) {
		id, err := addresses.Get(r, keyOf(address, feeds.Request{}))
		if err == nil {
			feed, err = feedTable.Get(r, id)
		}
		if db.Missing(err) {
			err = db.ErrNotFound // so that the caller enrols it, which rebuilds what is damaged
		}
		return feed, err
	})
}

// LockAddress returns the id that an address leads to, or "" if there is none.
func LockAddress(t *db.Tx, address feeds.Address, request feeds.Request) (string, error) {
	return lockAddressKey(t, keyOf(address, request))
}

func readdress(t *db.Tx, before, after *feeds.Feed) error {
	sameURL := before != nil && after != nil && before.URL == after.URL
	recredentialed := sameURL && before.Settings.Request.Identity() != after.Settings.Request.Identity()
	if sameURL && !recredentialed && slices.Equal(before.Named, after.Named) {
		return nil
	}
	for _, key := range feeds.AddressKeys(before) {
		owner, err := db.OrZero(addresses.Lock(t, key))
		if err == nil && owner == before.ID {
			err = addresses.Delete(t, key)
		}
		if err != nil {
			return err
		}
	}
	for i, key := range feeds.AddressKeys(after) {
		owner, err := db.OrZero(addresses.Lock(t, key))
		switch {
		case err != nil:
		case owner == "":
			err = addresses.Put(t, key, after.ID)
		case i == 0 && recredentialed:
			err = checkSharing(t, after, owner)
		}
		// A feed that moves to another's address shares it: each keeps its own readers.
		if err != nil {
			return err
		}
	}
	return nil
}

// checkSharing refuses credentials that another feed has for the address. A feed that becomes
// public again may share its address with the copy that keys went on with, and can then be merged with it.
func checkSharing(t *db.Tx, feed *feeds.Feed, ownerID string) error {
	owner, err := db.OrZero(Get(t, ownerID))
	if err != nil || (owner.Sharing.KeysOnly && !feed.Private()) {
		return err
	}
	return ErrDuplicate
}
