package service

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"feedweir/store/accounts"
	"feedweir/store/feeds"
)

// KeyService makes, changes and revokes keys.
type KeyService struct{ *Service }

const maxKeyName = 100

// scopeNames has each scope's name at the place of its bit.
func scopeNames() []string { return []string{"read", "events", "follow", "metrics"} }

func namesOf(scopes accounts.Scopes) (names []string) {
	for bit, name := range scopeNames() {
		if scopes.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

func parseScopes(names []string) (scopes accounts.Scopes, _ error) {
	if len(names) == 0 {
		return 0, Invalid("a key needs a scope; the scopes are %s", joined(scopeNames()))
	}
	for _, name := range names {
		bit := slices.Index(scopeNames(), name)
		if bit < 0 {
			return 0, Invalid("%.40q is not a scope; the scopes are %s", name, joined(scopeNames()))
		}
		scopes |= 1 << bit
	}
	return scopes, nil
}

// KeySettings are what the operator chooses for a key.
type KeySettings struct {
	Name     string       `json:"name"`
	Scopes   []string     `json:"scopes" doc:"read, the default, allows /feed; events, /events; follow, /follows; metrics, /metrics."`
	MaxFeeds int          `json:"max_feeds" doc:"The most feeds that it may read or follow. 0 is no limit."`
	Folders  []FolderText `json:"folders" doc:"Gives an events key the public feeds in these folders, like News / Local."`
	AllFeeds bool         `json:"all_feeds" doc:"Gives an events key all public feeds, but those that only keys have asked for."`
}

// Allows reports whether the key has a scope.
func (v KeySettings) Allows(scope string) bool { return slices.Contains(v.Scopes, scope) }

func keySettingsOf(stored accounts.KeySettings) KeySettings {
	return KeySettings{stored.Name, namesOf(stored.Scopes), stored.MaxFeeds, folderTexts(stored.Folders), stored.AllFeeds}
}

// parse is the inverse of keySettingsOf.
func (v KeySettings) parse() (accounts.KeySettings, error) {
	name := tidyName(v.Name)
	if name == "" || utf8.RuneCountInString(name) > maxKeyName {
		return accounts.KeySettings{}, AtField("name", Invalid("a key needs a name of 1 to %d characters", maxKeyName))
	}
	scopes, err := parseScopes(v.Scopes)
	if err != nil {
		return accounts.KeySettings{}, AtField("scopes", err)
	}
	folders, err := parseFolderTexts(v.Folders)
	return accounts.KeySettings{Name: name, Scopes: scopes, MaxFeeds: v.MaxFeeds, Folders: folders, AllFeeds: v.AllFeeds}, err
}

// keyProblem makes the store's refusal of a key's settings fit to show.
func keyProblem(err error) error {
	switch {
	case errors.Is(err, accounts.ErrMaxFeeds):
		return AtField("max_feeds", Invalid("%s", err))
	case errors.Is(err, accounts.ErrSeesNothing):
		return AtField("folders", Invalid("%s", err))
	case errors.Is(err, accounts.ErrNeedsEvents):
		return AtField("scopes", Invalid("%s", err))
	default:
		return err
	}
}

// A Key is a key without its secret.
type Key struct {
	ID string `json:"id"`
	KeySettings
	Created   time.Time `json:"created"`
	LastUsed  time.Time `json:"last_used,omitzero"`
	Inherited bool      `json:"inherited,omitempty" doc:"It has all_feeds because it saw every public feed before the upgrade."`
}

func viewKey(key accounts.Key) Key {
	return Key{key.ID, keySettingsOf(key.KeySettings), key.Created, key.LastUsed, key.Inherited}
}

// A NewKey is shown once.
type NewKey struct {
	Key
	Secret string `json:"key"`
	// Prefix goes before a feed's address.
	Prefix string `json:"feed_prefix"`
}

// Create makes a key. Only its result has the secret.
func (s *KeyService) Create(ctx context.Context, request KeySettings) (NewKey, error) {
	settings, err := request.parse()
	if err != nil {
		return NewKey{}, err
	}
	key, secret, err := s.store.Accounts.NewKey(ctx, settings)
	if err != nil {
		return NewKey{}, keyProblem(err)
	}
	return NewKey{viewKey(key), secret, s.Base(ctx) + "/k/" + secret + "/feed/"}, nil
}

// Change writes a change over a key's settings. The change may run more than once.
func (s *KeyService) Change(ctx context.Context, id string, change func(*KeySettings) error) (Key, error) {
	key, err := s.store.Accounts.ConfigureKey(ctx, id, func(stored *accounts.KeySettings) (err error) {
		view := keySettingsOf(*stored)
		if err := change(&view); err != nil {
			return err
		}
		*stored, err = view.parse()
		return err
	})
	return viewKey(key), keyProblem(err)
}

// Get returns a key, without its secret.
func (s *KeyService) Get(ctx context.Context, id string) (Key, error) {
	key, err := s.store.Accounts.Key(ctx, id)
	return viewKey(key), err
}

// Revoke ends a key at once, with its addresses, follows and subscriptions.
func (s *KeyService) Revoke(ctx context.Context, id string) error {
	err := s.store.Access.Revoke(ctx, id)
	if err == nil {
		s.log.Info("the operator revoked a key", "key", feeds.LogID(id))
	}
	return err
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
