package imports

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/polling/hosts"
	"feedweir/store/polling/ration"
)

const (
	importHosts = db.Table[[]string](engine.Imports) // "hosts/" and the id

	// Hosts fetch side by side, so only those with most of an import's feeds decide when it ends.
	watchedHosts = 64
)

// A Backlog is the first fetches that wait at one host.
type Backlog struct {
	Host  string
	Feeds int
	Done  time.Time // an estimate
}

// noteHosts remembers where an import's feeds are, for ImportBacklog.
func noteHosts(t *db.Tx, id string, busiest []string) error {
	return importHosts.PutDue(t, "hosts/"+id, busiest, t.Now.Add(keptImports))
}

func busiestHosts(items []ImportItem) []string {
	counts := map[string]int{}
	for _, item := range items {
		if item.FeedID == "" {
			counts[feeds.HostOf(item.Address.URL)]++
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return names[:min(len(names), watchedHosts)]
}

// ImportBacklog returns the backlog of the host that will be the last to fetch
// an import's feeds, or the zero Backlog if none of them waits.
func (m *Importer) ImportBacklog(ctx context.Context, id string, standardGap time.Duration) (last Backlog, _ error) {
	job, err := m.Get(ctx, id)
	if err != nil {
		return last, err
	}
	names, err := db.OrZero(importHosts.Load(ctx, m.db, "hosts/"+id))
	if err != nil {
		return last, err
	}
	for _, name := range names {
		host, err := db.OrZero(hosts.NewRegistry(m.db).Get(ctx, name))
		if err != nil {
			return Backlog{}, err
		}
		// First fetches go in the order of adding, so any that came later are another's.
		ours := job.Finished.IsZero() || !host.Ration.Head(ration.First).After(db.RoundUp(job.Finished))
		if load := host.Load(standardGap, m.db.Now()); ours && load.FetchedBy.After(last.Done) {
			last = Backlog{name, load.Unfetched, load.FetchedBy}
		}
	}
	return last, nil
}
