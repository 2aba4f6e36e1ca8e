package soak

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"slices"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
)

const (
	day = 24 * time.Hour

	fastClock = 365 * day // past the retention
	slowClock = -3 * day
)

// accidents steps the nodes' clock, and restores older backups. Polling must go on after each.
type accidents struct {
	*soak
	rig             *rig.Rig
	dice            *rand.Rand
	steps, restores int
}

// script lists the accidents, which repeat in this order. A soak lasts for at least the first few.
func (a *accidents) script() (script []func(ctx, acting context.Context) error, least int) {
	step := func(ahead time.Duration) {
		if a.has("clocks") {
			script = append(script, func(ctx, _ context.Context) error { return a.step(ctx, ahead) })
		}
	}
	restore := func() {
		if a.has("restores") {
			script = append(script, a.restore)
		}
	}
	step(fastClock)
	step(0)
	restore()
	least = len(script)
	step(slowClock)
	restore()
	step(0)
	step(fastClock)
	restore()
	step(0)
	return script, least
}

func (a *accidents) run(ctx, acting context.Context) {
	script, least := a.script()
	defer a.mayEnd.Store(true)
	for i := 0; a.awaitKills(acting); i++ {
		if err := script[i%len(script)](ctx, acting); err != nil {
			if ctx.Err() == nil {
				a.record.fault("accident %d: %w", i+1, err)
			}
			return
		}
		if i+1 == least {
			a.mayEnd.Store(true)
		}
	}
}

// awaitKills lets --between kills pass, and reports whether the soak still goes on.
func (a *accidents) awaitKills(acting context.Context) bool {
	for until := a.killed.Load() + int64(a.Between); a.killed.Load() < until; {
		if !rig.Sleep(acting, 10*time.Millisecond) {
			return false
		}
	}
	return acting.Err() == nil
}

// step sets the clock under running nodes, or half of the time while all are down.
// Kills then pause, as a node only believes a step back once it has seen it last for 10 s.
func (a *accidents) step(ctx context.Context, ahead time.Duration) error {
	a.nodes.Lock()
	defer a.nodes.Unlock()
	set := func() error { return a.setClock(ahead) }
	var err error
	if a.dice.IntN(2) == 0 {
		a.rig.Say("%s: the clock is set to %+d days", a.cluster, ahead/day)
		err = set()
	} else {
		a.rig.Say("%s: the clock is set to %+d days, while all nodes are down", a.cluster, ahead/day)
		err = a.whileDown(set)
	}
	if err != nil {
		return err
	}
	a.steps++
	return a.awaitPolls(ctx)
}

// setClock makes the nodes' clock so much fast, or slow.
func (a *accidents) setClock(ahead time.Duration) error {
	a.clock.Lock()
	defer a.clock.Unlock()
	if ahead > a.ahead {
		a.record.excusePolls()
	}
	a.ahead = ahead
	return a.rig.SetClock(ahead)
}

// restore takes a backup of the running cluster, and goes back to it some kills later.
func (a *accidents) restore(ctx, acting context.Context) error {
	a.changes.Lock()
	defer a.changes.Unlock()
	file := a.rig.Path("backup")
	taken, err := a.backUp(ctx, file)
	if err != nil {
		return err
	}
	a.awaitKills(acting)
	a.nodes.Lock()
	defer a.nodes.Unlock()
	a.rig.Say("%s: a backup is restored", a.cluster)
	err = a.whileDown(func() error {
		a.record.restored(taken)
		defer a.record.excusePolls()
		return a.cluster.Restore(ctx, file)
	})
	if err != nil {
		return err
	}
	a.restores++
	return a.awaitPolls(ctx)
}

// backUp returns the record's tick from before the backup began.
func (a *accidents) backUp(ctx context.Context, file string) (tick int, _ error) {
	a.nodes.Lock()
	defer a.nodes.Unlock()
	node := a.cluster.Nodes[0]
	if err := node.AwaitReady(ctx); err != nil {
		return 0, err
	}
	tick = a.record.now()
	reply, err := node.Get(ctx, node.URL("/api/v1/backup"), http.StatusOK, "Authorization", "Bearer "+a.cluster.Password)
	if err != nil {
		return 0, err
	}
	return tick, os.WriteFile(file, reply.Body, 0o600)
}

// awaitPolls waits until every feed has been polled twice, as one poll may have been under way.
// It also makes sure that the nodes have the clock that was set.
func (a *accidents) awaitPolls(ctx context.Context) error {
	for _, node := range a.cluster.Nodes {
		if err := node.AwaitReady(ctx); err != nil {
			return err
		}
	}
	for range 2 {
		since := time.Now()
		if err := rig.Eventually(ctx, patience, func() error { return a.record.unpolled(since) }); err != nil {
			return err
		}
	}
	var feed struct {
		LastPoll time.Time `json:"last_poll"`
	}
	if err := a.operator.Call(ctx, 0, http.MethodGet, "/feeds/"+path.Base(a.record.path(0)), nil, &feed); err != nil {
		return err
	}
	if feed.LastPoll.Sub(time.Now().Add(a.ahead)).Abs() > time.Hour {
		return errors.New("the nodes do not have the clock that was set: build with -tags steppedclock, or leave clocks out of --with")
	}
	return nil
}

// releaseHeld moves the clock past the time for which any push is held, and then sets it right.
func (a *accidents) releaseHeld(ctx context.Context) error {
	// A node looks for such entries at its start, and then only every minute.
	if err := a.whileDown(func() error { return a.setClock(fastClock + day) }); err != nil {
		return err
	}
	err := rig.Each(ctx, len(a.posting), 1, func(feed int) error {
		return rig.Eventually(ctx, patience, func() error { return a.audit(ctx, feed) })
	})
	if err != nil {
		return fmt.Errorf("once held pushes were due: %w", err)
	}
	if err := a.setClock(0); err != nil {
		return err
	}
	return a.awaitPolls(ctx)
}

func (a *accidents) counts() []count {
	return []count{{"clock steps", a.steps}, {"restores", a.restores}}
}

func (o Options) has(part string) bool { return slices.Contains(o.With, part) }
