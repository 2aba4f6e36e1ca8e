package compare

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

// A subject is a node that polls its feeds only when it is asked to.
type subject struct {
	cluster   *rig.Cluster
	node      *rig.Daemon
	publisher *world.Publisher
	ids       []string
	posts     int // to each feed
}

func newSubject(ctx context.Context, r *rig.Rig, engine rig.Engine, feeds int, shape func(int) synth.Feed) (*subject, error) {
	publisher, err := world.Publish(r, world.Plan{Feeds: feeds, Hosts: feeds, Shape: shape})
	if err != nil {
		return nil, err
	}
	cluster, err := r.Cluster(ctx, engine, trial.OnDemand()...)
	if err != nil {
		return nil, err
	}
	ids, err := world.NewOperator(cluster).AddFeeds(ctx, publisher)
	return &subject{cluster: cluster, node: cluster.Nodes[0], publisher: publisher, ids: ids}, err
}

func (s *subject) poll(ctx context.Context) (trial.Cost, error) {
	return trial.Measure(ctx, s.cluster, len(s.ids), func() error { return trial.Poll(ctx, s.cluster, s.ids) })
}

func (s *subject) post() {
	s.posts++
	for feed := range s.ids {
		s.publisher.Post(feed)
	}
}

// awaitNewest reads a path until it has the first feed's newest entry.
func (s *subject) awaitNewest(ctx context.Context, path string) error {
	link := synth.Ref{Entry: s.publisher.Feed(0).Window + s.posts}.Link()
	etag := ""
	return rig.Eventually(ctx, 2*time.Minute, func() error {
		reply, err := s.node.Do(ctx, http.MethodGet, s.node.URL(path), nil, "If-None-Match", etag)
		if err != nil {
			return err
		}
		etag = reply.Header.Get("ETag")
		if !bytes.Contains(reply.Body, []byte(link+"<")) {
			return fmt.Errorf("%s gives status %d, and lacks %s", path, reply.Status, link)
		}
		return nil
	})
}

func (s *subject) unchanged(ctx context.Context) (trial.Lap, error) {
	return func() (trial.Cost, error) { return s.poll(ctx) }, nil
}

func (s *subject) newEntries(ctx context.Context) (trial.Lap, error) {
	return func() (trial.Cost, error) {
		s.post()
		cost, err := s.poll(ctx)
		if err != nil {
			return cost, err
		}
		return cost, s.awaitNewest(ctx, "/f/"+s.ids[0])
	}, nil
}

func (s *subject) newBuildDate(ctx context.Context) (trial.Lap, error) {
	return func() (trial.Cost, error) {
		s.publisher.Rebuild(0)
		return s.poll(ctx)
	}, nil
}

// threeViews each keep every entry. Two of the queries have to read all of its text.
func (s *subject) threeViews(ctx context.Context) (trial.Lap, error) {
	paths, err := s.addViews(ctx, []string{"-sponsored2026", "-trailer2026", "link:/posts/"})
	return s.throughViews(ctx, paths), err
}

// keywordViews are of the first feed, and only the last matches its entries.
func (s *subject) keywordViews(ctx context.Context, views int) (trial.Lap, error) {
	queries := make([]string, views)
	for i := range queries {
		queries[i] = fmt.Sprint("keyword", i)
	}
	queries[views-1] = "link:/posts/"
	paths, err := s.addViews(ctx, queries)
	return s.throughViews(ctx, paths[views-1:]), err
}

func (s *subject) addViews(ctx context.Context, queries []string) ([]string, error) {
	paths := make([]string, len(queries))
	return paths, rig.Each(ctx, len(queries), 8, func(i int) (err error) {
		paths[i], err = world.NewOperator(s.cluster).AddView(ctx, world.View{Name: queries[i], Feeds: s.ids[:1], Query: queries[i]})
		if err == nil {
			_, err = s.node.Get(ctx, s.node.URL(paths[i]), http.StatusOK)
		}
		return err
	})
}

// throughViews includes reading the views, as a build may put their work off until then.
func (s *subject) throughViews(ctx context.Context, paths []string) trial.Lap {
	return func() (trial.Cost, error) {
		s.post()
		return trial.Measure(ctx, s.cluster, 1, func() error {
			if err := trial.Poll(ctx, s.cluster, s.ids); err != nil {
				return err
			}
			return rig.Each(ctx, len(paths), 1, func(i int) error { return s.awaitNewest(ctx, paths[i]) })
		})
	}
}

// coldReads restart the node, and read each feed once with gzip. Each round's feeds have had one more poll with news.
func (s *subject) coldReads(ctx context.Context) (trial.Lap, error) {
	return func() (trial.Cost, error) {
		s.post()
		if err := trial.Poll(ctx, s.cluster, s.ids); err != nil {
			return trial.Cost{}, err
		}
		s.node.Kill()
		if err := s.node.Start(ctx); err != nil {
			return trial.Cost{}, err
		}
		return trial.Measure(ctx, s.cluster, len(s.ids), func() error {
			return rig.Each(ctx, len(s.ids), 1, func(feed int) error {
				_, err := s.node.Get(ctx, s.node.URL("/f/"+s.ids[feed]), http.StatusOK, "Accept-Encoding", "gzip")
				return err
			})
		})
	}, nil
}
