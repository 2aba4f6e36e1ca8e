package views

import (
	"context"
	"slices"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/views/query"
)

// mostNews bounds the entries of one feed that are kept in memory, parsed, during a pass.
const mostNews = 100

// A change is what has happened to a feed from a version on.
type change struct {
	onlyNews bool                      // new entries came, others may have scrolled out, and nothing else happened
	news     []func(*query.Query) bool // for each new entry, whether a query keeps it
}

// skipUnmatched takes off the backlog the changes that only bring entries which a view's
// query drops. A feed may have a thousand keyword views, and each entry is read once for all.
func (f *follower) skipUnmatched(ctx context.Context) error {
	if len(f.todo) < 2 {
		return nil
	}
	type since struct {
		feedID string
		from   feeds.Version
	}
	changes := map[since]change{}
	_, err := db.View(ctx, f.db, func(r db.Reader) (none struct{}, _ error) {
		snapshot := history.NewSnapshot(r)
		for id, todo := range f.todo {
			view := f.index.views[id]
			if view == nil || view.query == nil || todo.everything {
				continue
			}
			for feedID, log := range todo.feeds {
				c, known := changes[since{feedID, log.from}]
				if !known {
					c = readChange(snapshot.Source(feedID), log)
					changes[since{feedID, log.from}] = c
				}
				if c.onlyNews && !log.silent && !slices.ContainsFunc(c.news, func(keptBy func(*query.Query) bool) bool { return keptBy(view.query) }) {
					delete(todo.feeds, feedID)
				}
			}
			if len(todo.feeds) == 0 {
				delete(f.todo, id)
			}
		}
		return none, snapshot.Err()
	})
	return err
}

func readChange(source *history.Stored, log *logged) change {
	if source == nil || source.Reframed() >= log.from || len(log.events) > mostNews {
		return change{}
	}
	c := change{onlyNews: true}
	for e := range source.Scan(func(p *history.PageInfo) bool { return p.Touched >= log.from }) {
		switch {
		case e.Touched < log.from:
		case log.events[e.Key] == changelog.EntryNew && e.Served() && e.HasBytes():
			c.news = append(c.news, query.Prepare(new(source.Bytes(&e).Item())))
		case !scrolledOut(&e, log.from):
			return change{}
		}
	}
	return c
}
