package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"feedweir/store/accounts"
)

// KeyService makes and revokes keys.
type KeyService struct{ *Service }

const maxKeyName = 100

// scopeNames has each scope's name at the place of its bit.
func scopeNames() []string { return []string{"read", "events"} }

// A Key is a key without its secret.
type Key struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Created  time.Time `json:"created"`
	LastUsed time.Time `json:"last_used,omitzero"`
	Scopes   []string  `json:"scopes"`
}

func viewKey(key accounts.Key) Key {
	view := Key{ID: key.ID, Name: key.Name, Created: key.Created, LastUsed: key.LastUsed}
	for bit, name := range scopeNames() {
		if key.Scopes.Has(1 << bit) {
			view.Scopes = append(view.Scopes, name)
		}
	}
	return view
}

// Allows reports whether the key has a scope.
func (k Key) Allows(scope string) bool { return slices.Contains(k.Scopes, scope) }

func parseScopes(names []string) (scopes accounts.Scopes, _ error) {
	for _, name := range names {
		bit := slices.Index(scopeNames(), name)
		if bit < 0 {
			return 0, Invalid("%.40q is not a scope; the scopes are read and events", name)
		}
		scopes |= 1 << bit
	}
	return cmp.Or(scopes, accounts.ScopeRead), nil
}

// A NewKey is shown once.
type NewKey struct {
	Key
	Secret string `json:"key"`
	// Prefix goes before a feed's address.
	Prefix    string `json:"feed_prefix"`
	EventsURL string `json:"-"`
}

func keyName(typed string) (string, error) {
	name := tidyName(typed)
	if name == "" || utf8.RuneCountInString(name) > maxKeyName {
		return "", Invalid("a key needs a name of 1 to %d characters", maxKeyName)
	}
	return name, nil
}

// Create makes a key with some scopes, or with none named, for reading.
func (s *KeyService) Create(ctx context.Context, typed string, allowed []string) (NewKey, error) {
	name, err := keyName(typed)
	if err != nil {
		return NewKey{}, err
	}
	scopes, err := parseScopes(allowed)
	if err != nil {
		return NewKey{}, err
	}
	key, secret, err := s.store.Accounts.CreateScopedKey(ctx, name, scopes)
	return NewKey{viewKey(key), secret, s.Base(ctx) + "/k/" + secret + "/feed/", s.Base(ctx) + EventsPath}, err
}

// Rename changes a key's name.
func (s *KeyService) Rename(ctx context.Context, id, typed string) (Key, error) {
	name, err := keyName(typed)
	if err != nil {
		return Key{}, err
	}
	key, err := s.store.Accounts.RenameKey(ctx, id, name)
	return viewKey(key), err
}

// Get returns a key, without its secret.
func (s *KeyService) Get(ctx context.Context, id string) (Key, error) {
	key, err := s.store.Accounts.Key(ctx, id)
	return viewKey(key), err
}

// Revoke makes a key stop working at once.
func (s *KeyService) Revoke(ctx context.Context, id string) error {
	return s.store.Access.Revoke(ctx, id)
}

// List returns the newest first.
func (s *KeyService) List(ctx context.Context) ([]Key, error) {
	keys := []Key{}
	for key, err := range s.store.Accounts.Keys(ctx) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, viewKey(key))
	}
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Or(b.Created.Compare(a.Created), strings.Compare(a.ID, b.ID)) })
	return keys, nil
}
