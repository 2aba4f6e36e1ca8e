package hosts

import (
	"context"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/publicsuffix"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/polling/ration"
)

// A provider is the owner of a domain, whose subdomains share its gap and its
// 429s. It is stored as a Host with no feeds, under a name that no host can have.
const providerMark = "*."

const (
	// A turn that is more than so many gaps past was missed, as in an outage of ours.
	missedAfterGaps = 8
	// sharedMemory is how long a provider counts as having several hosts.
	sharedMemory = 48 * time.Hour
)

// blogServices are in the public suffix list, like CDNs and hosting platforms,
// but unlike those they answer for all their subdomains themselves.
var blogServices = []string{"blogspot.com", "wordpress.com", "hatenablog.com", "hatenablog.jp", "hateblo.jp", "hatenadiary.com", "hatenadiary.jp", "hatenadiary.org", "bearblog.dev"}

// ProviderOf returns the name of a host's provider, or "" if it has none. A
// bare domain and its www have none, which spares most polls a second record.
func ProviderOf(host string) string {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = host
	}
	if _, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		return ""
	}
	domain, _ := publicsuffix.PublicSuffix(name)
	if !slices.Contains(blogServices, domain) {
		domain, _ = publicsuffix.EffectiveTLDPlusOne(name) // empty for a name that is a suffix itself
	}
	switch {
	case domain == "" || name == domain || name == "www."+domain:
		return ""
	case port != "":
		return providerMark + net.JoinHostPort(domain, port)
	default:
		return providerMark + domain
	}
}

// lockProvider returns the host's provider, or nil. It passes the provider's pause on to the host.
func (h *Locked) lockProvider(t *db.Tx) (*Locked, error) {
	name := ProviderOf(h.Name)
	if name == "" {
		return nil, nil
	}
	provider, err := Lock(t, name)
	if err == nil && provider.PausedUntil.After(feeds.Later(t.Now, h.PausedUntil)) {
		h.PausedUntil = provider.PausedUntil
		h.PauseReason = provider.PauseReason
	}
	return provider, err
}

// Admit reports whether the host's provider lets a place's poll start now. If not,
// the host is given a later turn there. Round is how long a poll may have to wait
// if all the feeds that share the host's gap are due at once.
func (h *Locked) Admit(t *db.Tx, p Place, standardGap time.Duration) (round time.Duration, admitted bool, _ error) {
	round = ration.Round(h.Queued, h.EffectiveGap(standardGap, t.Now))
	provider, err := h.lockProvider(t)
	if err != nil || h.PausedUntil.After(t.Now) {
		return 0, false, err
	}
	if provider == nil || h.Gap > 0 { // the operator's gap for a host outranks its provider's
		return round, true, nil
	}

	gap := provider.ownGap(standardGap, t.Now)
	hasTurn := t.Now.Sub(h.Turn) < missedAfterGaps*gap
	switch {
	case p.tier == ration.Waiting && provider.NextSlot.After(t.Now):
		h.NextSlot = feeds.Later(provider.WaitingTurn, provider.NextSlot)
		provider.WaitingTurn = h.NextSlot.Add(ration.Spacing(gap))
		return 0, false, nil
	case p.tier != ration.Waiting && !hasTurn && feeds.Later(provider.Turn, provider.NextSlot).After(t.Now):
		h.Turn = feeds.Later(provider.Turn, provider.NextSlot)
		provider.Turn = h.Turn.Add(ration.Spacing(gap))
		return 0, false, nil
	case provider.NextSlot.After(t.Now): // the turn before this one was late
		h.NextSlot = provider.NextSlot
		return 0, false, nil
	}
	h.Turn = time.Time{}
	provider.countFor(h.Name, t.Now, standardGap)
	if t.Now.Sub(provider.SharedAt) < sharedMemory {
		// Its feeds are not counted, but there are about as many as recent requests.
		round += ration.Round(int(math.Ceil(provider.Recent)), gap)
	}
	return round, true, nil
}

// countFor accounts at a provider for a request to one of its hosts.
func (h *Locked) countFor(host string, at time.Time, standardGap time.Duration) {
	if h.LastHost != "" && h.LastHost != host {
		h.SharedAt = at
	}
	h.LastHost = host
	h.countRequest(at, standardGap)
	// This is a little less than turns are apart, so that one late turn does not delay all the rest.
	gap := h.ownGap(standardGap, at)
	h.NextSlot = at.Add((gap + ration.Spacing(gap)) / 2)
}

// Reserve takes the next turn at the host and its provider for a request outside
// the queue, or returns zero if that is not within the timeout. If either is
// paused, the error is a *feeds.Failure.
func (h *Locked) Reserve(t *db.Tx, standardGap, timeout time.Duration) (time.Time, error) {
	provider, err := h.lockProvider(t)
	if err != nil {
		return time.Time{}, err
	}
	if failure := h.Refusal(t.Now); failure != nil {
		return time.Time{}, failure
	}
	sharesGap := provider != nil && h.Gap == 0
	at := feeds.Later(t.Now, h.opens(ration.Waiting))
	if sharesGap {
		at = feeds.Later(at, provider.NextSlot)
	}
	if at.Sub(t.Now) > timeout {
		return time.Time{}, nil
	}
	if sharesGap {
		provider.countFor(h.Name, at, standardGap)
	}
	h.countRequest(at, standardGap)
	return at, nil
}

// Resume lifts the pause of a host, of its provider, and of the other hosts that have it from there.
func (g *Registry) Resume(ctx context.Context, name string) error {
	resume := func(host *Locked, _ time.Time) { host.Resume() }
	provider, err := db.OrZero(g.Get(ctx, ProviderOf(name)))
	if err != nil {
		return err
	}
	if provider.PausedUntil.After(g.db.Now()) {
		if err := g.change(ctx, provider.Name, resume); err != nil {
			return err
		}
		for host, err := range g.All(ctx) {
			if err == nil && host.PausedUntil.Equal(provider.PausedUntil) && ProviderOf(host.Name) == provider.Name {
				err = g.change(ctx, host.Name, resume)
			}
			if err != nil {
				return err
			}
		}
	}
	return g.change(ctx, name, resume)
}
