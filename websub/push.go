package websub

import (
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/push"
	"feedweir/store/tally"
)

func gone() error { return refusal{http.StatusGone, "there is no such subscription"} }

// takePush stores a hub's delivery (§7). All that can be refused by its headers
// is refused before its body is read.
func (s *Service) takePush(w http.ResponseWriter, r *http.Request, token string) error {
	ctx := r.Context()
	record, err := s.store.Push.SubscriptionByToken(ctx, token)
	if errors.Is(err, db.ErrNotFound) {
		return gone()
	} else if err != nil {
		return err
	}
	callback := record.Callback(token)
	if callback.Phase == push.PhaseLeaving {
		return gone()
	}
	header := r.Header.Get(signatureHeader)
	if header == "" {
		s.drop(record.FeedID, callback, "it was not signed")
		return refusal{http.StatusForbidden, "a push must be signed with the subscription's secret"}
	}
	if r.ContentLength > s.config.MaxPushSize {
		return s.tooLarge()
	}

	mac, claimed, ok := parseSignature(header, callback.Secret)
	mayUseDisk, leaveDisk := s.diskPlace(ctx)
	defer leaveDisk()
	raw := spool{mayUseDisk: mayUseDisk}
	defer raw.close()
	if ok {
		if err := raw.fill(io.TeeReader(r.Body, mac), s.config.MaxPushSize); errors.Is(err, errTooLarge) {
			return s.tooLarge()
		} else if errors.Is(err, errUnreadable) {
			return refusal{http.StatusBadRequest, "the push broke off before its end"}
		} else if err != nil {
			return err
		}
	}
	if !ok || !hmac.Equal(mac.Sum(nil), claimed) {
		// It gets a good push's answer (§7.1.2), so guessing teaches nothing.
		s.drop(record.FeedID, callback, "its signature was wrong")
	} else if err := s.accept(context.WithoutCancel(ctx), &record, &raw, r.Header); err != nil {
		return err
	}
	// A kill before this line leaves the hub to retry, and a repeat is harmless.
	// A kill after it leaves the entry stored, with the duty to deliver it.
	w.WriteHeader(http.StatusOK)
	return nil
}

// accept stores a push whose signature is good, even if its hub has stopped waiting.
func (s *Service) accept(ctx context.Context, record *push.SubscriptionRecord, raw *spool, header http.Header) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// What cannot be decoded comes empty, which the store takes as a reason to fetch.
	var content history.Content = history.Bytes(nil)
	if plain, err := s.decoder.Decode(ctx, header, raw.reader()); err == nil {
		defer plain.Close()
		content = plain
	}
	feed, err := s.store.Feeds.Get(ctx, record.FeedID)
	if err == nil && feed.Active() {
		arrival := history.Arrival{Content: content, Source: document.Source{URL: feed.URL, ContentType: header.Get("Content-Type")}}
		_, err = s.store.AcceptPush(ctx, feed.ID, arrival, s.config.NudgeGap)
	} else if err == nil {
		err = db.ErrNotFound // we are about to unsubscribe
	}
	if errors.Is(err, db.ErrNotFound) {
		return gone()
	} else if err != nil {
		return err
	}
	// A burst of pushes need not pay for a second commit each. One that came
	// without a lease must, as that takes back what it seemed to prove.
	if now := s.store.Now(); now.Sub(record.LastPush) >= time.Second || record.Lease(now).Token == "" {
		s.complain(ctx, "could not note a push", s.change(ctx, feed.ID, func(m machine) error {
			m.LastPush, m.LastCall, m.Rechecks = m.Now, m.Now, 0
			return nil
		}))
	}
	return nil
}

func (s *Service) tooLarge() error {
	return refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("a push may have %d bytes (--max-feed-size)", s.config.MaxPushSize)}
}

func (s *Service) drop(feedID string, callback *push.Callback, why string) {
	s.store.Tally.Count(tally.Tally{PushesDropped: 1})
	s.forgeries.Do(func() {
		s.log.Warn("dropped a push", "feed", feeds.LogID(feedID), "hub", feeds.HostOf(callback.Hub), "reason", why)
	})
}
