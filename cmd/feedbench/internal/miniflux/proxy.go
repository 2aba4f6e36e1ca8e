package miniflux

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
)

// A proxy is feedweir. It enrols at its default flags, and is then restarted to poll without a pause.
type proxy struct {
	*rig.Cluster
	node     *rig.Daemon
	restless bool
}

func startProxy(ctx context.Context, r *rig.Rig, engine rig.Engine) (*proxy, error) {
	cluster, err := r.Cluster(ctx, engine, trial.NoMaintenance)
	if err != nil {
		return nil, err
	}
	return &proxy{Cluster: cluster, node: cluster.Nodes[0]}, nil
}

func (p *proxy) WatchMemory() func() int64 { return p.node.WatchMemory() }

func (p *proxy) follow(ctx context.Context, url string) error {
	_, err := p.node.Enrol(ctx, url)
	return err
}

func (p *proxy) round(ctx context.Context, begin func(), await func() error) error {
	if !p.restless {
		if err := trial.MakeRestless(ctx, p.node); err != nil {
			return err
		}
		p.restless = true
	}
	rig.Sleep(ctx, time.Second) // for polls of the other kind to end
	begin()
	return await()
}

func (p *proxy) holds(ctx context.Context, url string, entry synth.Ref) error {
	reply, err := p.node.Get(ctx, p.node.URL("/feed/"+url), http.StatusOK)
	if newest := synth.Newest(reply.Body); err == nil && newest < entry.Entry {
		err = fmt.Errorf("the newest entry is %d, not %d", newest, entry.Entry)
	}
	return err
}
