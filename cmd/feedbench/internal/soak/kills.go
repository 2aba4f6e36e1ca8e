package soak

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
)

// An aim claims the next kill for a node, and holds it off until it is told how soon to fall.
// Left to chance, hardly any kill would interrupt work that takes a few milliseconds.
type aim struct {
	node   int
	within chan time.Duration
}

// underFire sends a node a request of the operator's, with a kill aimed at it if there are any left.
// Took is how long the last such request took that was answered.
func (s *soak) underFire(ctx, acting context.Context, node int, took *atomic.Int64, request func() error) error {
	target := aim{node % len(s.cluster.Nodes), make(chan time.Duration, 1)}
	select {
	case s.aims <- target:
	case <-acting.Done():
	}
	// A node's first check of the password takes longer than most requests.
	err := s.operator.Call(ctx, node, http.MethodGet, "/keys", nil, nil)
	target.within <- time.Duration(took.Load()) * 3 / 2
	began := time.Now()
	if err == nil {
		err = request()
	}
	if err == nil {
		took.Store(int64(time.Since(began)))
	}
	return err
}

// wasCut reports whether a request reached a node, which died before it answered.
func wasCut(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) }

// churn kills nodes, and starts them again.
func (s *soak) churn(ctx context.Context, r *rig.Rig) error {
	dice := rand.New(rand.NewPCG(s.seed, 0))
	victim, startTook := 0, s.Life
	killOne := func(kill int) error {
		s.nodes.Lock()
		defer s.nodes.Unlock()
		// One kill in five falls in the recovery from the last.
		if kill > 1 && dice.IntN(5) == 0 {
			rig.Sleep(ctx, time.Duration(dice.Float64()*float64(startTook)))
			return s.restart(victim)
		}
		began := time.Now()
		if err := s.cluster.Node(victim).AwaitReady(ctx); err != nil {
			return fmt.Errorf("start %d failed: %w", kill, err)
		}
		startTook = time.Since(began)
		// On a busy machine a node's first check of the password outlasts most lives, which would starve the operator's work.
		if kill%3 == 0 {
			s.answered("the list of keys", s.operator.Call(ctx, victim, http.MethodGet, "/keys", nil, nil))
		}
		victim = s.awaitVictim(ctx, dice)
		return s.restart(victim)
	}
	for kill := 1; (kill <= s.Kills || !s.mayEnd.Load()) && s.record.verdict() == nil; kill++ {
		if err := cmp.Or(killOne(kill), ctx.Err()); err != nil {
			return err
		}
		s.killed.Add(1)
		s.known.Store(int64(firstFeeds + min(kill, s.Kills)/killsPerFeed))
		if kill%100 == 0 {
			r.Say("%s: %d kills", s.cluster, kill)
		}
	}
	s.nodes.Lock()
	defer s.nodes.Unlock()
	return s.cluster.Node(victim).AwaitReady(ctx)
}

// awaitVictim returns when a node is to be killed, and which.
func (s *soak) awaitVictim(ctx context.Context, dice *rand.Rand) int {
	life := time.Duration(dice.ExpFloat64() * float64(s.Life))
	victim := dice.IntN(len(s.cluster.Nodes))
	share := dice.Float64()
	select {
	case target := <-s.aims:
		rig.Sleep(ctx, time.Duration(share*float64(<-target.within)))
		return target.node
	case <-time.After(life):
	case <-ctx.Done():
	}
	return victim
}

func (s *soak) restart(victim int) error {
	if err := s.kill(victim); err != nil {
		return err
	}
	return s.launch(victim)
}

// whileDown kills every node, does some work, and starts them again.
func (s *soak) whileDown(work func() error) error {
	for node := range s.cluster.Nodes {
		if err := s.kill(node); err != nil {
			return err
		}
	}
	err := work()
	for node := range s.cluster.Nodes {
		err = errors.Join(err, s.launch(node))
	}
	return err
}

func (s *soak) kill(victim int) error {
	node := s.cluster.Node(victim)
	if err := node.Exited(); err != nil {
		return err
	}
	node.Kill()
	s.readLog(node)
	return nil
}

func (s *soak) launch(node int) error {
	s.record.starting(node)
	return s.cluster.Node(node).Launch()
}

func (s *soak) readLog(node *rig.Daemon) {
	log := node.Log()
	s.sweeps += bytes.Count(log, []byte("maintenance done"))
	for line := range bytes.Lines(log) {
		if bytes.Contains(line, []byte("level=ERROR")) || bytes.Contains(line, []byte("panic")) || bytes.Contains(line, []byte("DATA RACE")) {
			s.record.fault("a node logged: %s", bytes.TrimSpace(line))
		}
	}
}

// insist repeats a step on one node after another, until it succeeds. While nodes are being killed, that may take long.
func (s *soak) insist(ctx, acting context.Context, step func(node int) error) error {
	for {
		killing := acting.Err() == nil
		err := rig.Eventually(ctx, patience, func() error { return step(rand.IntN(len(s.cluster.Nodes))) })
		if err == nil || !killing {
			return err
		}
	}
}
