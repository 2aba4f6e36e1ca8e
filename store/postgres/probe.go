package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/jackc/pgx/v5"
)

var errDeaf = errors.New("a notification did not arrive, so this node would not hear of the others' changes; connect directly, or through a pooler in session mode")

// proveNotifications sends a notification on one connection, and waits for it on
// another. A pooler in transaction mode takes LISTEN, and then delivers nothing.
func proveNotifications(ctx context.Context, config *pgx.ConnConfig) error {
	listener, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return explain(ctx, err)
	}
	defer hangUp(ctx, listener)
	sender, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return explain(ctx, err)
	}
	defer hangUp(ctx, sender)

	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	probe := fmt.Sprint("feedweir_probe_", rand.Uint64())
	if _, err := listener.Exec(brief, "LISTEN "+probe); err != nil {
		return explain(ctx, err)
	}
	if _, err := sender.Exec(brief, "NOTIFY "+probe); err != nil {
		return explain(ctx, err)
	}
	_, err = listener.WaitForNotification(brief)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return errDeaf
	}
	return explain(ctx, err)
}
