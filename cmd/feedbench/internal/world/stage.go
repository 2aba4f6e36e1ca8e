package world

import (
	"context"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
)

// A Stage is a node that has subscribed to all of a publisher's feeds.
type Stage struct {
	Cluster   *rig.Cluster
	Publisher *Publisher
	Hub       *Hub
	Paths     []string // of the feeds at the node
}

// NewStage starts all of that, with the node at its default flags but for WebSub.
func NewStage(ctx context.Context, r *rig.Rig, engine rig.Engine, feeds int, shape func(int) synth.Feed) (s *Stage, err error) {
	s = &Stage{Paths: make([]string, feeds)}
	s.Hub, err = NewHub(r)
	if err != nil {
		return nil, err
	}
	s.Publisher, err = Publish(r, Plan{Feeds: feeds, Hosts: feeds, Shape: shape, Hub: s.Hub})
	if err != nil {
		return nil, err
	}
	s.Cluster, err = r.WebSubCluster(ctx, engine)
	if err != nil {
		return nil, err
	}
	return s, rig.Each(ctx, feeds, 8, func(n int) (err error) {
		s.Paths[n], err = s.Cluster.Nodes[0].Enrol(ctx, s.Publisher.URL(n))
		if err != nil {
			return err
		}
		return s.Hub.Await(ctx, s.Publisher.Feed(n))
	})
}
