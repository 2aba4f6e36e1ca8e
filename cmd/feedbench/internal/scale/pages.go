package scale

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/world"
)

const pageSamples = 5

// browse restarts the node as it is, and times the operator's pages.
func (x *run) browse(ctx context.Context) error {
	node := x.cluster.Nodes[0]
	cells := []string{x.store(), report.Count(x.feeds)}
	var starts []time.Duration
	for round := range x.Restarts {
		node.Kill()
		began := time.Now()
		if err := node.Launch(); err != nil {
			return err
		}
		if err := awaitFeed(ctx, node, x.publisher.URL(round*x.feeds/x.Restarts)); err != nil {
			return err
		}
		starts = append(starts, time.Since(began))
	}
	cells = append(cells, report.Spread(starts, report.Time))

	operator := world.NewOperator(x.cluster)
	login, err := operator.LogIn(ctx)
	if err != nil {
		return err
	}
	oneFeed := fmt.Sprint("q=", x.publisher.URL(x.feeds-1))
	for _, path := range []string{"/admin/", "/admin/feeds", "/metrics", "/admin/feeds?" + oneFeed, "/admin/feeds?q=http&sort=newest"} {
		var times []time.Duration
		for range pageSamples {
			began := time.Now()
			if _, err := node.Get(ctx, node.URL(path), http.StatusOK, "Cookie", login, "Authorization", "Bearer "+x.cluster.Password); err != nil {
				return err
			}
			times = append(times, time.Since(began))
		}
		cells = append(cells, report.Spread(times, report.Time))
	}
	x.pages.Add(cells...)
	return x.checkSearch(ctx, operator, oneFeed)
}

func (x *run) checkSearch(ctx context.Context, operator world.Operator, oneFeed string) error {
	for query, want := range map[string]int{oneFeed: 1, "q=http": x.feeds} {
		var list struct{ Total int }
		if err := operator.Call(ctx, 0, http.MethodGet, "/feeds?"+query, nil, &list); err != nil {
			return err
		} else if list.Total != want {
			return fmt.Errorf("the search %s finds %d feeds, not %d", query, list.Total, want)
		}
	}
	return nil
}
