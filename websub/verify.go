package websub

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"feedweir/store/feeds"
	"feedweir/store/push"
	"feedweir/store/work"
	"feedweir/websub/internal/peer"
)

const (
	// maxVerifications is twice what one feed may have pending, so no feed's readers hold up another's.
	maxVerifications = 4000
	verifyTimeout    = push.VerificationLease - 5*time.Second
)

func (s *Service) verifications() work.Queue[push.Verification] {
	return work.Queue[push.Verification]{
		Name: "verifications", Topic: push.TopicVerifications, Width: maxVerifications,
		NextDue: s.store.Push.NextVerificationDue, Claim: s.store.Push.ClaimVerifications, Do: s.verify,
	}
}

// verify asks a reader whether it made a request (§5.3). It asks once: after a
// failure all is as it was, and the reader may try again.
func (s *Service) verify(ctx context.Context, v push.Verification) {
	var random [16]byte
	rand.Read(random[:])
	challenge := hex.EncodeToString(random[:])
	query := url.Values{"hub.mode": {modeUnsubscribe}, "hub.topic": {v.Topic}, "hub.challenge": {challenge}}
	if !v.Unsubscribe {
		query.Set("hub.mode", modeSubscribe)
		query.Set("hub.lease_seconds", strconv.Itoa(int(v.Lease/time.Second)))
	}
	if v.VerifyToken != "" {
		query.Set("hub.verify_token", v.VerifyToken)
	}

	var problem string
	switch reply, err := s.call(ctx, v.Callback, query); {
	case err != nil:
		problem = err.Error()
	case !reply.Succeeded():
		problem = "it answered " + reply.StatusName()
	case !reply.Whole || string(reply.Head) != challenge:
		problem = "it did not echo the challenge"
	}
	denial, err := s.store.Push.FinishVerification(ctx, &v, problem == "", s.limits)
	if err != nil {
		s.complain(ctx, "could not store a verification", err)
		return
	}
	level := slog.LevelDebug
	if problem+denial != "" {
		level = slog.LevelInfo
	}
	s.log.Log(ctx, level, "verified a reader's request", "feed", feeds.LogID(v.FeedID()), "callback", feeds.HostOf(v.Callback),
		"mode", query.Get("hub.mode"), "result", cmp.Or(problem, denial, "confirmed"))
	if denial != "" {
		s.deny(ctx, v.Callback, v.Topic, denial)
	}
}

// deny tells a reader that it has no subscription (§5.2). No answer would change that.
func (s *Service) deny(ctx context.Context, callback, topic, reason string) {
	_, _ = s.call(ctx, callback, url.Values{"hub.mode": {modeDenied}, "hub.topic": {topic}, "hub.reason": {reason}})
}

// call GETs a callback, with a query appended to its own (§5.1.1).
func (s *Service) call(ctx context.Context, callback string, query url.Values) (peer.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	separator := "?"
	if strings.Contains(callback, "?") {
		separator = "&"
	}
	return peer.Exchange(ctx, s.client, http.MethodGet, callback+separator+query.Encode(), http.Header{}, nil)
}
