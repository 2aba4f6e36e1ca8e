package history

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A parseBudget bounds the bytes of the documents being worked on. Large ones
// have a budget of their own, so that they cannot hold up the rest.
type parseBudget struct{ small, large *semaphore.Weighted }

const (
	largeDocument = 1 << 20
	smallBudget   = 8 << 20
	largeBudget   = 48 << 20
)

func newParseBudget() parseBudget {
	return parseBudget{semaphore.NewWeighted(smallBudget), semaphore.NewWeighted(largeBudget)}
}

func (b parseBudget) acquire(ctx context.Context, size int64) (release func(), err error) {
	budget, weight := b.small, max(size, 128<<10)
	if size > largeDocument {
		budget = b.large
		weight = min(size, largeBudget)
	}
	if err := budget.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { budget.Release(weight) }, nil
}
