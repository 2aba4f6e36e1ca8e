package service

import (
	"context"
	"errors"
	"time"

	"feedweir/web/internal/access"
)

// LoginService checks the admin password, and keeps logins and sent forms.
type LoginService struct {
	*Service
	gate *access.Gate
}

// LoginLength is how long a login lasts.
const LoginLength = 30 * 24 * time.Hour

// CheckPassword returns the admin password's hash, if given that password. It limits a caller's guesses.
func (s *LoginService) CheckPassword(ctx context.Context, password string) (hash string, err error) {
	client := CallerOf(ctx).Client
	hash, err = s.gate.Check(ctx, client, password)
	if errors.Is(err, access.ErrWrong) {
		s.log.Warn("wrong admin password", "client", client.String())
	}
	return hash, err
}

// Create returns the token of a new login, if the password is right.
func (s *LoginService) Create(ctx context.Context, password string) (token string, _ error) {
	hash, err := s.CheckPassword(ctx, password)
	if err != nil {
		return "", err
	}
	return s.store.Accounts.CreateLogin(ctx, hash, LoginLength)
}

// Valid reports whether a token is that of a login that has not ended.
func (s *LoginService) Valid(ctx context.Context, token string) (bool, error) {
	return s.store.Accounts.LoggedIn(ctx, token)
}

// End logs out, on every node.
func (s *LoginService) End(ctx context.Context, token string) error {
	return s.store.Accounts.EndLogin(ctx, token)
}

// ClaimForm marks a form as sent, and reports whether it had not been before.
func (s *LoginService) ClaimForm(ctx context.Context, key string) (first bool, _ error) {
	return s.store.Accounts.ClaimForm(ctx, key, LoginLength)
}

// ReleaseForm lets a form be sent again.
func (s *LoginService) ReleaseForm(ctx context.Context, key string) error {
	return s.store.Accounts.ReleaseForm(ctx, key)
}

// SetPassword makes wanted the admin password, which ends all logins if it is a
// change. With an empty one it keeps the stored password, or if there is none
// makes one, and returns it this once.
func (s *LoginService) SetPassword(ctx context.Context, wanted string) (made string, _ error) {
	return s.gate.Set(ctx, wanted)
}
