package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"

	"feedweir/store/accounts"
	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/catalog"
)

// A key's address is the start of the feed's id, the start of the key's id, and
// a signature. So it takes no write to make, and ends when the key's record goes.
const (
	startLength     = 8
	signatureLength = 24

	// OperatorAddressLength and KeyAddressLength tell the two kinds of address apart.
	OperatorAddressLength = 26
	KeyAddressLength      = 2*startLength + signatureLength
)

var addressPattern = regexp.MustCompile(`^(?:[a-z0-9]{26}|[a-z0-9]{8}[a-f0-9]{32})$`)

// IsAddress reports whether a text has the form of what follows /f/ in an address.
func IsAddress(text string) bool { return addressPattern.MatchString(text) }

// Address returns what follows /f/ in a key's address for the feed with a GrantID. The key must come from Accounts.Key.
func Address(key *accounts.Key, grantID string) string {
	mac := hmac.New(sha256.New, []byte(key.AddressSecret))
	mac.Write([]byte(grantID))
	return feeds.LogID(grantID) + key.ID[:startLength] + hex.EncodeToString(mac.Sum(nil))[:signatureLength]
}

// KeyStart returns the start of the id of the key that an address belongs to, or "" for the operator's.
func KeyStart(address string) string {
	if len(address) != KeyAddressLength {
		return ""
	}
	return address[startLength : 2*startLength]
}

// A Pass is the right to read a feed at an address.
type Pass struct {
	Feed    feeds.Feed
	Address string // what follows /f/
	KeyID   string // empty for the operator's address
	Grant   *Grant // nil unless the key reads or follows the feed
}

// OperatorPass returns the operator's pass to a feed.
func OperatorPass(feed feeds.Feed) Pass { return Pass{Feed: feed, Address: feed.OperatorAddress()} }

// Resolve returns the pass that an address is. One that has ended, or never was, gives db.ErrNotFound.
func Resolve(r db.Reader, address string) (Pass, error) {
	if !IsAddress(address) {
		return Pass{}, db.ErrNotFound
	}
	if len(address) == OperatorAddressLength {
		feed, err := catalog.FindLike(r, address, func(feed *feeds.Feed) bool { return same(feed.OperatorAddress(), address) })
		return OperatorPass(feed), err
	}
	for row, err := range accounts.KeysLike(r, KeyStart(address)) {
		if err != nil {
			return Pass{}, err
		}
		key := &row.Value
		if key.AddressSecret == "" {
			continue
		}
		feed, err := db.OrNil(catalog.FindLike(r, address, func(feed *feeds.Feed) bool { return same(Address(key, feed.GrantID()), address) }))
		if err != nil {
			return Pass{}, err
		}
		if feed != nil {
			return passOf(r, key, *feed)
		}
	}
	return Pass{}, db.ErrNotFound
}

func same(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

// Resolve is Resolve in a snapshot of its own.
func (g *Grants) Resolve(ctx context.Context, address string) (Pass, error) {
	return db.View(ctx, g.db, func(r db.Reader) (Pass, error) { return Resolve(r, address) })
}

// passOf returns a key's pass to a feed, or db.ErrNotFound if it has none.
func passOf(r db.Reader, key *accounts.Key, feed feeds.Feed) (Pass, error) {
	grant, err := GrantOf(r, key.ID, &feed)
	if err != nil {
		return Pass{}, err
	}
	if !grant.InForce(key) {
		grant = nil
	}
	if grant == nil && !key.Given(&feed) {
		return Pass{}, db.ErrNotFound
	}
	return Pass{Feed: feed, Address: Address(key, feed.GrantID()), KeyID: key.ID, Grant: grant}, nil
}

// Redirect returns where the pass's reader is to be sent, or "" if it is to be
// served. A key is only ever sent to the URL that it supplied.
func (p *Pass) Redirect() string {
	to := p.Feed.Settings.RedirectTo
	if to == "" || p.KeyID == "" {
		return to
	}
	if p.Grant == nil || p.Feed.Private() {
		return "" // without its credentials, the URL would be of no use
	}
	if to == p.Grant.URL || to == p.Feed.URL {
		return p.Grant.URL
	}
	return ""
}
