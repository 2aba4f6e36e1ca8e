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
	"feedweir/store/spool"
	"feedweir/store/tally"
)

const (
	// maxInMemory is the size past which a push waits in a temporary file.
	maxInMemory = 256 << 10
	// maxOnDisk is how many pushes may do so at once. The rest wait to be read.
	maxOnDisk = 16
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
	raw, release := s.newSpool(ctx)
	defer release()
	if ok {
		// Nothing is decoded before its signature is known to be good.
		_, err := io.Copy(io.MultiWriter(raw, mac), http.MaxBytesReader(w, r.Body, s.config.MaxPushSize))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return s.tooLarge()
		} else if errors.Is(err, spool.ErrDisk) || errors.Is(err, context.Canceled) {
			return err
		} else if err != nil {
			return refusal{http.StatusBadRequest, "the push broke off before its end"}
		}
	}
	if !ok || !hmac.Equal(mac.Sum(nil), claimed) {
		// It gets a good push's answer (§7.1.2), so guessing teaches nothing.
		s.drop(record.FeedID, callback, "its signature was wrong")
	} else if err := s.accept(context.WithoutCancel(ctx), &record, raw, r.Header); err != nil {
		return err
	}
	// A kill before this line leaves the hub to retry, and a repeat is harmless.
	// A kill after it leaves the entry stored, with the duty to deliver it.
	w.WriteHeader(http.StatusOK)
	return nil
}

// newSpool returns a buffer for a push, which waits for one of maxOnDisk places if it grows large.
func (s *Service) newSpool(ctx context.Context) (_ *spool.Buffer, release func()) {
	var placed bool
	buffer := &spool.Buffer{InMemory: maxInMemory, BeforeDisk: func() error {
		err := s.disk.Acquire(ctx, 1)
		placed = err == nil
		return err
	}}
	return buffer, func() {
		buffer.Close()
		if placed {
			s.disk.Release(1)
		}
	}
}

// accept stores a push whose signature is good, even if its hub has stopped waiting.
func (s *Service) accept(ctx context.Context, record *push.SubscriptionRecord, raw *spool.Buffer, header http.Header) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	// What cannot be decoded comes empty, which the store takes as a reason to fetch.
	var content history.Content = history.Bytes(nil)
	plain, err := s.decoder.Decode(ctx, header, raw.Reader())
	failure, _ := errors.AsType[*feeds.Failure](err)
	inflated := failure != nil && failure.Cause == feeds.CauseTooLarge
	if err == nil {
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
	if inflated {
		return s.tooLarge()
	}
	// A burst of pushes need not pay for a second commit each. One that came
	// without a lease must, as that takes back what it seemed to prove.
	if now := s.store.Now(); now.Sub(record.LastPush).Abs() >= time.Second || record.Lease(now).Token == "" {
		s.complain(ctx, "could not note a push", s.change(ctx, feed.ID, func(m machine) error {
			m.LastPush = m.Now
			m.LastCall = m.Now
			m.Rechecks = 0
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
