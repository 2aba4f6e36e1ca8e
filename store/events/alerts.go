package events

import (
	"context"
	"errors"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	// alerts repeats the log's few events about health, so that the latest are found without a search.
	alerts      = db.Table[Alert](engine.Alerts)
	alertPrefix = "alert/"
	alertLife   = 90 * 24 * time.Hour

	tokens      = db.Table[string](engine.Meta)
	statusToken = "token/status-feed"
)

// An Alert is a turn in a feed's health, as the status feed lists it.
type Alert struct {
	ID   string              `cbor:"id"`
	Type changelog.EventType `cbor:"type"`
	At   time.Time           `cbor:"at"`
	// Feed is enough of an id to search for, and too little to read the feed with.
	Feed    string `cbor:"feed"`
	Title   string `cbor:"title"`
	URL     string `cbor:"url"` // only its scheme and host
	Message string `cbor:"message"`
}

func announce(t *db.Tx, feed *feeds.Feed, kind changelog.EventType, health changelog.Health) error {
	alert := Alert{feeds.NewID(), kind, t.Now, feeds.LogID(feed.ID), feed.ShownTitle(), feeds.OriginOf(feed.URL), health.Message}
	key := alertPrefix + engine.NumberKey(uint64(t.Now.UnixMicro())) + alert.ID
	return errors.Join(alerts.PutDue(t, key, alert, t.Now.Add(alertLife)), changelog.Append(t, feed, changelog.Event{Type: kind, Health: &health}))
}

// Alerts returns the latest turns in feeds' health, newest first.
func (l *Log) Alerts(ctx context.Context, limit int) ([]Alert, error) {
	return db.View(ctx, l.db, func(r db.Reader) (latest []Alert, _ error) {
		for row, err := range alerts.Scan(r, engine.Range{Prefix: alertPrefix, Reverse: true, Limit: limit}) {
			if err != nil {
				return nil, err
			}
			// Earlier releases stored more of an address.
			alert := row.Value
			alert.Title = feeds.HostsOnly(alert.Title)
			alert.URL = feeds.OriginOf(alert.URL)
			alert.Message = feeds.HostsOnly(alert.Message)
			latest = append(latest, alert)
		}
		return latest, nil
	})
}

// StatusToken returns the unguessable part of the status feed's address, which it makes when first asked.
func (l *Log) StatusToken(ctx context.Context) (string, error) {
	if token, err := tokens.Load(ctx, l.db, statusToken); !db.Missing(err) {
		return token, err
	}
	return db.Commit(engine.Reclaiming(ctx), l.db, func(t *db.Tx) (string, error) {
		token, err := tokens.Lock(t, statusToken)
		if db.Missing(err) {
			token = feeds.NewID()
			err = tokens.Put(t, statusToken, token)
		}
		return token, err
	})
}
