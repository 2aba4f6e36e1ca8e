package websub

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store"
)

const maxChallenge = 1024

// notWanted is the one answer to all that we did not ask for (§5.3.1).
func notWanted() error { return refusal{http.StatusNotFound, "no such subscription is wanted"} }

// answerHub answers a verification or takes a denial. Either is committed first:
// a kill just after that leaves a lease that the hub may not know, which is
// harmless, as polling slows only once pushes come.
func (s *Service) answerHub(w http.ResponseWriter, r *http.Request, token string) error {
	record, err := s.store.SubscriptionByToken(r.Context(), token)
	if errors.Is(err, store.ErrNotFound) {
		return notWanted()
	} else if err != nil {
		return err
	}
	query := r.URL.Query()
	err = s.change(r.Context(), record.FeedID, func(m machine) error { return m.called(token, query) })
	if err != nil {
		return err
	}
	// Lest a browser take a stranger's challenge for a page of ours.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if query.Get("hub.mode") != modeDenied {
		_, _ = io.WriteString(w, query.Get("hub.challenge")) // a hub that hung up sees a failure
	}
	return nil
}

// answerProbe says whether a callback exists. A HEAD can echo nothing, so it confirms nothing.
func (s *Service) answerProbe(r *http.Request, token string) error {
	_, err := s.store.SubscriptionByToken(r.Context(), token)
	if errors.Is(err, store.ErrNotFound) {
		return notWanted()
	}
	return err
}

// called applies a hub's GET, or refuses it and changes nothing.
func (m machine) called(token string, query url.Values) error {
	c := m.Callback(token)
	if c == nil || query.Get("hub.topic") != c.Topic {
		return notWanted()
	}
	switch mode := query.Get("hub.mode"); {
	case mode == modeDenied:
		m.denied(token, query.Get("hub.reason"))
	case !validChallenge(query.Get("hub.challenge")):
		return refusal{http.StatusNotFound, "hub.challenge is missing, too long, or not plain text"}
	case mode == modeSubscribe && (c.Phase == store.PhaseAsking || c.Phase == store.PhaseActive):
		lease, _ := parseSeconds(query.Get("hub.lease_seconds"))
		m.verified(token, cmp.Or(lease, unstatedLease))
	case mode == modeUnsubscribe && c.Farewell.Sent > 0:
		m.forget(token)
	default:
		return notWanted()
	}
	m.LastCall = m.Now
	return nil
}

// validChallenge allows printable ASCII, but nothing that could begin markup.
func validChallenge(challenge string) bool {
	return challenge != "" && len(challenge) <= maxChallenge &&
		!strings.ContainsFunc(challenge, func(r rune) bool { return r < ' ' || r > '~' || r == '<' || r == '>' })
}
