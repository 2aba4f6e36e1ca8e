package catalog

import (
	"context"
	"errors"
	"iter"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/hosts"
)

// hostSettings is keyed by hostKey and the host's name, and guarded by the host's lock.
const (
	hostSettings = db.Table[hostRecord](engine.Meta)
	hostKey      = "host/"
)

type hostRecord struct {
	Name     string             `cbor:"name"`
	Settings feeds.HostSettings `cbor:"settings"`
	// Pending names the last change until every feed of the host has it.
	Pending string `cbor:"pending,omitempty"`
}

func lockHostSettings(t *db.Tx, name string) (hostRecord, error) {
	if _, err := hosts.Lock(t, name); err != nil {
		return hostRecord{}, err
	}
	return db.OrZero(hostSettings.Get(t, hostKey+name))
}

// inherit gives a feed that comes to a host the settings of that host.
func inherit(t *db.Tx, before, after *feeds.Feed) error {
	if after == nil || (before != nil && before.Host() == after.Host()) {
		return nil
	}
	host, err := lockHostSettings(t, after.Host())
	after.Inherited = host.Settings
	return err
}

// HostSettings returns what a host's feeds inherit, which is zero unless it was set.
func (c *Catalog) HostSettings(ctx context.Context, name string) (feeds.HostSettings, error) {
	host, err := db.OrZero(hostSettings.Load(ctx, c.db, hostKey+name))
	return host.Settings, err
}

// AllHostSettings returns the settings of the hosts that have any, by name.
func (c *Catalog) AllHostSettings(ctx context.Context) (map[string]feeds.HostSettings, error) {
	all := map[string]feeds.HostSettings{}
	for host, err := range c.hostRecords(ctx) {
		if err != nil {
			return nil, err
		}
		all[host.Name] = host.Settings
	}
	return all, nil
}

func (c *Catalog) hostRecords(ctx context.Context) iter.Seq2[hostRecord, error] {
	return hostSettings.Walk(ctx, c.db, hostKey)
}

// ConfigureHost changes what a host's feeds inherit; the host need have none
// yet. Those that it has get the change from SpreadHostSettings.
func (c *Catalog) ConfigureHost(ctx context.Context, name string, change func(*feeds.HostSettings) error) (feeds.HostSettings, error) {
	return db.Commit(ctx, c.db, func(t *db.Tx) (feeds.HostSettings, error) {
		host, err := lockHostSettings(t, name)
		if err != nil {
			return host.Settings, err
		}
		settings := host.Settings
		if err := change(&settings); err != nil || settings == host.Settings {
			return settings, err
		}
		t.Signal(TopicUpkeep, "")
		return settings, hostSettings.Put(t, hostKey+name, hostRecord{name, settings, feeds.NewID()})
	})
}

// A HostIndex finds the feeds of a host.
type HostIndex interface {
	AtHost(ctx context.Context, host string) (ids []string, err error)
}

// SpreadHostSettings gives feeds the changes that were made to their hosts.
// It may be killed at any point, or run on many nodes at once.
func (c *Catalog) SpreadHostSettings(ctx context.Context, index HostIndex, planner feeds.Planner) error {
	for host, err := range c.hostRecords(ctx) {
		if err == nil && host.Pending != "" {
			err = c.spread(ctx, host, index, planner)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) spread(ctx context.Context, host hostRecord, index HostIndex, planner feeds.Planner) error {
	// Every feed of the host is visited, as one that is right now may be written by an earlier change's run.
	ids, err := index.AtHost(ctx, host.Name)
	if err != nil {
		return err
	}
	err = db.InBatches(ctx, c.db, ids, db.BatchSize, func(t *db.Tx, id string) error {
		_, err := db.OrZero(c.writer.ChangeWithJournal(t, id, func(feed *feeds.Feed, journal *feeds.Journal) error {
			now, err := lockHostSettings(t, feed.Host())
			if err != nil || now.Settings == feed.Inherited {
				return err
			}
			before := *feed
			feed.Inherited = now.Settings
			replan(feed, journal, planner)
			if feed.Poll.Failure != nil && fetchedOtherwise(&before, feed) {
				feed.Poll.Planned = t.Now
				feed.Poll.Reason = "Its host's settings changed, which may mend it."
			}
			return nil
		}))
		return err
	})
	if err != nil {
		return err
	}
	return c.db.Update(ctx, func(t *db.Tx) error {
		switch now, err := lockHostSettings(t, host.Name); {
		case err != nil || now.Pending != host.Pending:
			return err
		case now.Settings == feeds.HostSettings{}:
			return hostSettings.Delete(t, hostKey+host.Name)
		default:
			return hostSettings.Put(t, hostKey+host.Name, hostRecord{Name: host.Name, Settings: now.Settings})
		}
	})
}

// ResumeHost lifts a host's pause, and lets its failing feeds try again at the host's usual pace.
func (c *Catalog) ResumeHost(ctx context.Context, name string) error {
	if _, err := hosts.NewRegistry(c.db).Get(ctx, name); err != nil {
		return err
	}
	// The feeds go first: after a kill between the two, the pause still shows, to be lifted again.
	now := c.db.Now()
	err := c.Hasten(ctx, name, "The operator resumed its host.", func(feed *feeds.Feed) time.Time {
		if feed.Poll.Failure == nil {
			return time.Time{}
		}
		return now
	})
	return errors.Join(err, hosts.NewRegistry(c.db).Resume(ctx, name))
}
