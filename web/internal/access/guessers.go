package access

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"
)

const (
	freeGuesses = 10
	guessEvery  = 30 * time.Second // once those are used up
	// Past this many networks, further ones share one allowance.
	maxGuessers = 1024
)

// Throttled means that the client has guessed wrong too often.
type Throttled struct{ Wait time.Duration }

// Seconds returns the wait, rounded up.
func (t *Throttled) Seconds() int { return int((t.Wait + time.Second - 1) / time.Second) }

func (t *Throttled) Error() string {
	return fmt.Sprintf("too many wrong passwords; try again in %d s", t.Seconds())
}

type guesser struct {
	forgiven time.Time // when all of its guesses are
	// tried holds its last guesses. Repeating one is free, so that a scraper
	// with an outdated password does not lock the operator out.
	tried []digest
}

type guessers map[netip.Prefix]guesser

// network takes an IPv6 client's whole /64, as it can choose any address there.
func (g guessers) network(client netip.Addr) netip.Prefix {
	client = client.Unmap()
	network, _ := client.Prefix(min(client.BitLen(), 64))
	if _, listed := g[network]; !listed && len(g) >= maxGuessers {
		return netip.Prefix{}
	}
	return network
}

func (g guessers) wait(client netip.Addr, now time.Time) time.Duration {
	if len(g) >= maxGuessers {
		maps.DeleteFunc(g, func(_ netip.Prefix, past guesser) bool { return past.forgiven.Before(now) })
	}
	return g[g.network(client)].forgiven.Add(-(freeGuesses - 1) * guessEvery).Sub(now)
}

func (g guessers) charge(client netip.Addr, guess digest, now time.Time) {
	network := g.network(client)
	past := g[network]
	if slices.Contains(past.tried, guess) {
		return
	}
	if past.forgiven.Before(now) {
		past.forgiven = now
	}
	g[network] = guesser{past.forgiven.Add(guessEvery), append(past.tried[max(0, len(past.tried)-freeGuesses):], guess)}
}
