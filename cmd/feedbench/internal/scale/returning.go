package scale

import (
	"context"
	"fmt"
	"net/http"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
)

const returningWindow = 100

func (g Growth) returning(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, table *report.Table) error {
	lap, err := Returning(ctx, r, engine, library, g.Returning, g.EntrySize)
	if err != nil {
		return err
	}
	cost, err := lap()
	table.Add(engine.Title(), report.Count(g.Returning), report.Time(cost.Time), report.Bytes(cost.Memory))
	return err
}

// Returning returns a lap in which readers come back at once to a node that has just started, each from another version of one feed.
func Returning(ctx context.Context, r *rig.Rig, engine rig.Engine, library *synth.Library, readers, entrySize int) (trial.Lap, error) {
	stage, err := world.NewStage(ctx, r, engine, 1, func(n int) synth.Feed { return library.Feed(n, returningWindow, entrySize) })
	if err != nil {
		return nil, err
	}
	node := stage.Cluster.Nodes[0]
	feed := stage.Publisher.Feed(0)
	tags := make([]string, readers)
	for reader := range tags {
		reply, err := node.Do(ctx, http.MethodHead, node.URL(stage.Paths[0]), nil)
		if err == nil {
			tags[reader] = reply.Header.Get("ETag")
			err = stage.Hub.Push(ctx, node, feed, feed.Window+reader+1, feed.Window+reader+1)
		}
		if err != nil {
			return nil, err
		}
	}
	comeBack := func(reader int) error {
		got, err := readUntilUnchanged(ctx, node, stage.Paths[0], tags[reader], feed)
		for entry := feed.Window + reader + 1; err == nil && entry <= feed.Window+readers; entry++ {
			if !got[entry] {
				err = fmt.Errorf("reader %d never got entry %d", reader, entry)
			}
		}
		return err
	}
	return func() (trial.Cost, error) {
		node.Kill()
		if err := node.Start(ctx); err != nil {
			return trial.Cost{}, err
		}
		peak := node.WatchMemory()
		cost, err := trial.Measure(ctx, stage.Cluster, 1, func() error { return rig.Each(ctx, readers, readers, comeBack) })
		cost.Memory = peak()
		return cost, err
	}, nil
}

// readUntilUnchanged returns the entries that a reader gets, as a long absence is made up in steps.
func readUntilUnchanged(ctx context.Context, node *rig.Daemon, path, tag string, feed synth.Feed) (map[int]bool, error) {
	for got := map[int]bool{}; ; {
		reply, err := node.Do(ctx, http.MethodGet, node.URL(path), nil, "If-None-Match", tag, "Accept-Encoding", "gzip")
		if err != nil || reply.Status == http.StatusNotModified {
			return got, err
		} else if reply.Status != http.StatusOK {
			return nil, fmt.Errorf("a returning reader got %d: %.200s", reply.Status, reply.Body)
		}
		document, err := reply.Plain()
		if err != nil {
			return nil, err
		}
		entries, err := feed.Entries(document)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			got[entry] = true
		}
		tag = reply.Header.Get("ETag")
	}
}
