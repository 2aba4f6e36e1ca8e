// Package access guards the admin password: it sets it, checks it cheaply, and limits guesses.
package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"feedweir/store"
)

// ErrWrong means that the password is not the admin password.
var ErrWrong = errors.New("the password is wrong")

const storePatience = 2 * time.Second

// A digest is a password's quick hash, under a key that never leaves this process.
type digest [sha256.Size]byte

// A Gate checks the admin password. Once it has seen the right one it knows
// that one's digest, and needs no slow hash until the stored password changes.
type Gate struct {
	store *store.Store
	key   string
	slow  chan struct{} // admits one slow hash at a time

	mu        sync.Mutex
	known     digest
	knownHash string // the stored hash that known matches
	lastHash  string // the last that the store gave
	guessers  guessers
}

// NewGate returns a gate for a store's admin password.
func NewGate(s *store.Store) *Gate {
	return &Gate{store: s, key: rand.Text(), slow: make(chan struct{}, 1), guessers: guessers{}}
}

// Set makes wanted the password. If that is empty it keeps the stored one, or
// if there is none makes one, and returns it this once.
func (g *Gate) Set(ctx context.Context, wanted string) (made string, err error) {
	wanted = strings.TrimSpace(wanted) // a header cannot carry the spaces
	for {
		stored, err := g.store.Accounts.PasswordHash(ctx)
		if err != nil || (stored != "" && wanted == "") {
			return "", err
		}
		if stored != "" && matches(stored, wanted) {
			g.learn(stored, wanted)
			return "", nil
		}
		password := wanted
		if wanted == "" {
			made = strings.ToLower(rand.Text())
			password = made
		}
		// Bcrypt takes 4 KiB, where Argon2 or scrypt would double the daemon's memory.
		hash, err := bcrypt.GenerateFromPassword(fit(password), bcrypt.DefaultCost)
		if err != nil {
			return "", fmt.Errorf("hash the admin password: %w", err)
		}
		if swapped, err := g.store.Accounts.SwapPasswordHash(ctx, stored, string(hash)); err != nil {
			return "", err
		} else if swapped {
			g.learn(string(hash), password)
			return made, nil
		}
	}
}

// Check returns the stored hash if the password matches it. Otherwise the
// error is ErrWrong, a *Throttled, or the store's.
func (g *Gate) Check(ctx context.Context, client netip.Addr, password string) (hash string, err error) {
	password = strings.TrimSpace(password)
	hash, err = g.currentHash(ctx)
	if err != nil {
		return "", err
	}
	guess := g.digest(password)
	if decided, err := g.decide(client, hash, guess); decided {
		return hash, err
	}
	select {
	case g.slow <- struct{}{}:
		defer func() { <-g.slow }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Those ahead in the queue may have shown the password, or used up the client's guesses.
	if decided, err := g.decide(client, hash, guess); decided {
		return hash, err
	}
	if matches(hash, password) {
		g.learn(hash, password)
		return hash, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.guessers.charge(client, guess, g.store.Now())
	return "", ErrWrong
}

// currentHash falls back on the last one known, as metrics matter most while the database is away.
func (g *Gate) currentHash(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, storePatience)
	defer cancel()
	hash, err := g.store.Accounts.PasswordHash(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	if err == nil {
		g.lastHash = hash
	} else if g.lastHash == "" {
		return "", err
	}
	return g.lastHash, nil
}

// decide judges a guess and charges for it under one lock, so that guesses
// sent together are limited like any others.
func (g *Gate) decide(client netip.Addr, hash string, guess digest) (decided bool, _ error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.store.Now()
	switch wait := g.guessers.wait(client, now); {
	case wait > 0:
		return true, &Throttled{wait}
	case hash == "" || hash != g.knownHash:
		return false, nil
	case hmac.Equal(guess[:], g.known[:]):
		return true, nil
	default:
		g.guessers.charge(client, guess, now)
		return true, ErrWrong
	}
}

func (g *Gate) learn(hash, password string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.known = g.digest(password)
	g.knownHash = hash
}

func (g *Gate) digest(password string) digest {
	mac := hmac.New(sha256.New, []byte(g.key))
	mac.Write([]byte(password))
	return digest(mac.Sum(nil))
}

func matches(hash, password string) bool {
	return bcrypt.CompareHashAndPassword([]byte(hash), fit(password)) == nil
}

// fit brings a password of any length under bcrypt's limit of 72 bytes.
func fit(password string) []byte {
	sum := sha256.Sum256([]byte("feedweir admin\x00" + password))
	return hex.AppendEncode(nil, sum[:])
}
