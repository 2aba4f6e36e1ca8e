package service

import (
	"context"
	"errors"
	"net/http"
	"time"

	keyaccess "feedweir/store/access"
	"feedweir/store/accounts"
	"feedweir/store/feeds"
	"feedweir/web/internal/access"
)

// Admit returns the id of the key that a secret is, if that key has a scope.
func (s *KeyService) Admit(ctx context.Context, secret string, scope accounts.Scopes) (keyID string, _ error) {
	name := namesOf(scope)[0]
	if secret == "" {
		return "", &Problem{Status: http.StatusUnauthorized, Detail: "send a key with the " + name + " scope in the header Authorization: Bearer <key>"}
	}
	key, err := keyaccess.OrRevoked(s.store.Accounts.Key(ctx, feeds.Digest(secret)))
	switch {
	case err != nil:
		return "", err
	case !key.Scopes.Has(scope):
		return "", &Problem{Status: http.StatusForbidden, Detail: "this key lacks the " + name + " scope"}
	case s.store.Now().Sub(key.LastUsed).Abs() > time.Minute:
		_ = s.store.Accounts.NoteKeyUse(ctx, key.ID) // a full disk must not keep a key out
	}
	return key.ID, nil
}

// AdmitOrOperator is Admit that also takes the admin password, for which it returns "".
func (s *KeyService) AdmitOrOperator(ctx context.Context, secret string, scope accounts.Scopes) (keyID string, _ error) {
	keyID, err := s.Admit(ctx, secret, scope)
	if !errors.Is(err, keyaccess.ErrRevoked) {
		return keyID, err
	}
	_, err = s.Logins.CheckPassword(ctx, secret)
	if errors.Is(err, access.ErrWrong) {
		return "", &Problem{Status: http.StatusUnauthorized, Detail: "the bearer token is neither a key nor the admin password"}
	}
	return "", err
}
