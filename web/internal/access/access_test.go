package access

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store"
	"feedweir/store/badgerdb"
)

func newGate(t *testing.T, password string) *Gate {
	t.Helper()
	now := time.Now()
	s, err := badgerdb.Open(t.TempDir(), store.Options{Now: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	gate := NewGate(s)
	if password != "" {
		if _, err := gate.Set(t.Context(), password); err != nil {
			t.Fatal(err)
		}
	}
	return gate
}

func try(t *testing.T, gate *Gate, client, password string) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := gate.Check(ctx, netip.MustParseAddr(client), password)
	return err
}

func throttled(err error) bool { return errors.As(err, new(*Throttled)) }

func TestOfNodesThatStartTogetherOneMakesThePassword(t *testing.T) {
	gate := newGate(t, "")
	if err := try(t, gate, "192.0.2.1", ""); !errors.Is(err, ErrWrong) {
		t.Errorf("with no password set, an empty one gave %v", err)
	}
	made := make([]string, 3)
	var nodes sync.WaitGroup
	for i := range made {
		nodes.Go(func() { made[i], _ = NewGate(gate.store).Set(t.Context(), "") })
	}
	nodes.Wait()
	// Joined, they are the password only if all but one are empty.
	if err := try(t, gate, "192.0.2.1", strings.Join(made, "")); err != nil {
		t.Errorf("the nodes made %q: %v", made, err)
	}
}

func TestKnownPasswordNeedsNoSlowHash(t *testing.T) {
	long := strings.Repeat("x", 100)
	gate := NewGate(newGate(t, long).store)
	if err := try(t, gate, "192.0.2.1", long+"y"); !errors.Is(err, ErrWrong) {
		t.Errorf("a password that differs past 72 bytes gave %v", err)
	}
	if err := try(t, gate, "192.0.2.1", long); err != nil {
		t.Fatal(err)
	}
	gate.slow <- struct{}{} // from here on, a slow hash would wait in vain
	if right, wrong := try(t, gate, "192.0.2.1", long), try(t, gate, "192.0.2.1", "no"); right != nil || !errors.Is(wrong, ErrWrong) {
		t.Errorf("got %v and %v", right, wrong)
	}
}

func TestGuessesSentTogetherAreLimitedByNetwork(t *testing.T) {
	warm := newGate(t, "right")
	for name, gate := range map[string]*Gate{"password known": warm, "password not seen yet": NewGate(warm.store)} {
		var judged atomic.Int64
		var guesses sync.WaitGroup
		for i := range 100 {
			guesses.Go(func() {
				if !throttled(try(t, gate, fmt.Sprintf("2001:db8::%x", i), fmt.Sprint(i))) {
					judged.Add(1)
				}
			})
		}
		guesses.Wait()
		if judged.Load() != freeGuesses || !throttled(try(t, gate, "2001:db8::1", "right")) || try(t, gate, "2001:db8:0:1::1", "right") != nil {
			t.Errorf("%s: %d guesses were judged, or the wrong client is held up", name, judged.Load())
		}
	}
}

func TestOutdatedScraperLocksNobodyOut(t *testing.T) {
	gate := newGate(t, "right")
	for range 100 {
		if err := try(t, gate, "127.0.0.1", "outdated"); !errors.Is(err, ErrWrong) {
			t.Fatal(err)
		}
	}
}

func TestCrowdOfGuessersIsBounded(t *testing.T) {
	gate, judged := newGate(t, "right"), 0
	for i := range 2 * maxGuessers {
		if !throttled(try(t, gate, fmt.Sprintf("2001:db8:%x::1", i), fmt.Sprint(i))) {
			judged++
		}
	}
	if judged != maxGuessers+freeGuesses || len(gate.guessers) > maxGuessers+1 {
		t.Errorf("%d guesses were judged, and %d clients are remembered", judged, len(gate.guessers))
	}
}
