package service

import (
	"context"
	"net/netip"
)

// A Caller is whoever asked for an action.
type Caller struct {
	// Origin is the scheme and host by which they reached us.
	Origin string
	Client netip.Addr
	// Forwarded says that they came through a reverse proxy, trusted or not.
	Forwarded bool
}

type callerKey struct{}

// WithCaller returns a context for a caller's actions.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns a blank caller for background work.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
