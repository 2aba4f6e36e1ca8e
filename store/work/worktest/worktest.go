// Package worktest runs a queue's jobs step by step, for tests.
package worktest

import (
	"context"
	"time"

	"feedweir/store/work"
)

// T is what a plain test and a property test have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Drain does a queue's due jobs, and returns when it next has any.
func Drain[Job any](ctx context.Context, t T, now func() time.Time, q work.Queue[Job]) time.Time {
	t.Helper()
	for range 1000 {
		due, err := q.NextDue(ctx)
		if err != nil {
			t.Fatalf("finding the %s that are due: %v", q.Name, err)
		}
		if due.IsZero() || due.After(now()) {
			return due
		}
		jobs, err := q.Claim(ctx, q.Width)
		if err != nil {
			t.Fatalf("claiming %s: %v", q.Name, err)
		}
		for _, job := range jobs {
			q.Do(ctx, job)
		}
	}
	t.Fatalf("the %s stay due for ever", q.Name)
	return time.Time{}
}
