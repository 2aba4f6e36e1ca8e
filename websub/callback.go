package websub

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

const maxChallenge = 1024

// notWanted is the one answer to all that we did not ask for (§5.3.1).
func notWanted() error { return refusal{http.StatusNotFound, "no such subscription is wanted"} }

// answerHub answers a verification or takes a denial. Either is committed first.
// A kill just after that leaves a lease that the hub does not know, so it is
// soon asked for again unless a second commit says that the echo was sent.
func (s *Service) answerHub(w http.ResponseWriter, r *http.Request, token string) error {
	record, err := s.store.Push.SubscriptionByToken(r.Context(), token)
	if errors.Is(err, db.ErrNotFound) {
		return notWanted()
	} else if err != nil {
		return err
	}
	query := r.URL.Query()
	var next *renewal
	err = s.change(r.Context(), record.FeedID, func(m machine) (err error) {
		next, err = m.called(token, query)
		return err
	})
	if err != nil || query.Get("hub.mode") == modeDenied {
		return err
	}
	echo(w, query.Get("hub.challenge"))
	if next != nil {
		s.planRenewal(context.WithoutCancel(r.Context()), record.FeedID, next) // the hub has its answer, and may hang up
	}
	return nil
}

func (s *Service) planRenewal(ctx context.Context, feedID string, next *renewal) {
	err := s.change(ctx, feedID, func(m machine) error {
		m.echoed(next)
		return nil
	})
	if s.complain(ctx, "could not store a subscription", err); err == nil {
		s.log.Debug("planned a renewal", "feed", feeds.LogID(feedID), "at", next.echoed)
	}
}

// echo sends the whole reply before it returns. A hub that hung up sees a failure.
func echo(w http.ResponseWriter, challenge string) {
	// Lest a browser take a stranger's challenge for a page of ours.
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Length", strconv.Itoa(len(challenge)))
	_, _ = io.WriteString(w, challenge)
	_ = http.NewResponseController(w).Flush()
}

// answerProbe says whether a callback exists. A HEAD can echo nothing, so it confirms nothing.
func (s *Service) answerProbe(r *http.Request, token string) error {
	_, err := s.store.Push.SubscriptionByToken(r.Context(), token)
	if errors.Is(err, db.ErrNotFound) {
		return notWanted()
	}
	return err
}

// called applies a hub's GET, or refuses it and changes nothing.
func (m machine) called(token string, query url.Values) (next *renewal, _ error) {
	c := m.Callback(token)
	if c == nil || query.Get("hub.topic") != c.Topic {
		return nil, notWanted()
	}
	switch mode := query.Get("hub.mode"); {
	case mode == modeDenied:
		m.denied(token, query.Get("hub.reason"))
	case !validChallenge(query.Get("hub.challenge")):
		return nil, refusal{http.StatusNotFound, "hub.challenge is missing, too long, or not plain text"}
	case mode == modeSubscribe && (c.Phase == push.PhaseAsking || c.Phase == push.PhaseActive):
		lease, _ := peer.ParseSeconds(query.Get("hub.lease_seconds"))
		next = m.verified(token, cmp.Or(lease, unstatedLease))
	case mode == modeUnsubscribe && c.Farewell.Sent > 0:
		m.forget(token)
	default:
		return nil, notWanted()
	}
	m.LastCall = m.Now
	return next, nil
}

// validChallenge allows printable ASCII, but nothing that could begin markup.
func validChallenge(challenge string) bool {
	return challenge != "" && len(challenge) <= maxChallenge &&
		!strings.ContainsFunc(challenge, func(r rune) bool { return r < ' ' || r > '~' || r == '<' || r == '>' })
}
