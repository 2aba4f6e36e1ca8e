package engine

import (
	"context"
	"errors"
)

// ErrDiskFull means that a write was refused to keep the disk from filling up.
var ErrDiskFull = errors.New("the disk is nearly full")

type reclaimingKey struct{}

// Reclaiming marks work that frees space, and so may use some of what is held back.
func Reclaiming(ctx context.Context) context.Context {
	return context.WithValue(ctx, reclaimingKey{}, true)
}

// IsReclaiming reports whether a context came from Reclaiming.
func IsReclaiming(ctx context.Context) bool { return ctx.Value(reclaimingKey{}) != nil }

type sweepingKey struct{}

// Sweeping marks Reclaiming work that writes so much that it needs room for a compaction.
func Sweeping(ctx context.Context) context.Context {
	return context.WithValue(Reclaiming(ctx), sweepingKey{}, true)
}

// IsSweeping reports whether a context came from Sweeping.
func IsSweeping(ctx context.Context) bool { return ctx.Value(sweepingKey{}) != nil }

// Essential reports whether the table holds the few bytes that it takes to
// start and to log in. They too may use what is held back.
func (t Table) Essential() bool { return t == Meta || t == Logins }
