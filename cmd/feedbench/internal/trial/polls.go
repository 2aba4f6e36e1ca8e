package trial

import (
	"context"
	"slices"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/world"
)

// NoMaintenance is the flag that keeps a pass from falling into some laps and not into others.
const NoMaintenance = "--maintenance-every=36500d"

// Restless returns the flags of a node that polls each feed as often as it can.
func Restless() []string { return []string{NoMaintenance, "--min-interval=1s", "--max-interval=1s"} }

// MakeRestless restarts a node with those flags, and waits until they apply to every feed.
func MakeRestless(ctx context.Context, node *rig.Daemon) error {
	node.Kill()
	node.Flags = Restless()
	if err := node.Start(ctx); err != nil {
		return err
	}
	return node.AwaitLog(ctx, "applied the polling flags")
}

// OnDemand returns the flags that Poll needs. Only the debug log tells when a poll has been stored.
func OnDemand() []string { return []string{NoMaintenance, "--host-gap=0", "--log-level=debug"} }

// Poll has some feeds polled once, and waits until the results are stored.
func Poll(ctx context.Context, cluster *rig.Cluster, ids []string) error {
	stored := cluster.Nodes[0].CountLog("msg=polled")
	for batch := range slices.Chunk(ids, 1000) {
		if err := world.NewOperator(cluster).Fetch(ctx, batch); err != nil {
			return err
		}
	}
	return stored.Await(ctx, len(ids))
}
