package views

import (
	"context"
	"time"
)

// Prune has nothing left to do, and goes once maintenance no longer calls it.
func Prune(context.Context, *Keeper, time.Duration) (int, error) { return 0, nil }
