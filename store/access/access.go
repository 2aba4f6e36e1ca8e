// Package access decides who may read which feed, and at what address.
//
// The operator's address gives a feed to whoever has it. A key gets a feed
// through a grant, which it earns by reading or following the feed's URL, or
// through its folders or all feeds. It is only ever told addresses of its own.
package access

import (
	"errors"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
)

// Why a key is refused.
var (
	ErrRevoked = errors.New("this key is unknown or was revoked")
	ErrScope   = errors.New("this key lacks the scope for that")
	ErrPrivate = errors.New("the operator has made this feed private")
	ErrTooMany = errors.New("this key has as many feeds as its max_feeds allows")
)

// Grants has the operations on what keys read and follow.
type Grants struct {
	db       *db.DB
	feeds    *catalog.Writer
	accounts *accounts.Accounts
}

// New returns the grants of a database.
func New(d *db.DB, feeds *catalog.Writer) *Grants { return &Grants{d, feeds, accounts.New(d)} }

// OrRevoked turns a key that is missing into ErrRevoked.
func OrRevoked(key accounts.Key, err error) (accounts.Key, error) {
	if errors.Is(err, db.ErrNotFound) {
		return key, ErrRevoked
	}
	return key, err
}
