package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"feedweir/store/internal/engine"
)

const (
	// channel is an expression for the name that signals go by. Channels belong
	// to a database, and each of its schemas may hold a store.
	channel = `'feedweir_' || left(md5(coalesce(current_schema(), '')), 8)`

	// A connection can die without a word, and signals would then be missed for good.
	heartbeatEvery = 2 * time.Second
	reconnectEvery = 200 * time.Millisecond
)

func (d *database) Listen(listener func(engine.Signal)) { d.listener.Store(&listener) }

func (d *database) deliver(signal engine.Signal) { (*d.listener.Load())(signal) }

func payloads(sender uint64, signals []engine.Signal) []string {
	texts := make([]string, len(signals))
	for i, s := range signals {
		texts[i] = fmt.Sprintf("%d %s %s", sender, s.Table, s.Key)
	}
	return texts
}

func (d *database) hear(payload string) {
	sender, rest, _ := strings.Cut(payload, " ")
	if table, key, _ := strings.Cut(rest, " "); sender != strconv.FormatUint(d.sender.Load(), 10) {
		d.deliver(engine.Signal{Table: engine.Table(table), Key: key})
	}
}

// subscribe opens the connection that hears other nodes' signals.
func (d *database) subscribe(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, d.readers.Config().ConnConfig)
	if err != nil {
		return nil, explain(ctx, err)
	}
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var name string
	err = configure(brief, conn, commonSettings())
	if err == nil {
		err = conn.QueryRow(brief, "SELECT "+channel).Scan(&name)
	}
	if err == nil {
		_, err = conn.Exec(brief, "LISTEN "+name)
	}
	if err == nil {
		err = d.heartbeat(brief, conn)
	}
	if err != nil {
		hangUp(ctx, conn)
		return nil, explain(ctx, err)
	}
	return conn, nil
}

func hangUp(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // it is closed either way
}

// listen relays signals until the context ends. It is also how the node learns
// that the database has gone away, and that it is back.
func (d *database) listen(ctx context.Context, conn *pgx.Conn) {
	for conn != nil {
		err := d.relay(ctx, conn)
		hangUp(ctx, conn)
		if ctx.Err() != nil {
			return
		}
		d.log.Warn("lost the database; serving what is in memory", "error", explain(ctx, err))
		conn = d.resubscribe(ctx)
		if conn != nil {
			d.log.Info("the database is back")
			// Not before now, or caches would empty when they are needed most.
			d.deliver(engine.Signal{})
		}
	}
}

// resubscribe returns nil if the context ends first.
func (d *database) resubscribe(ctx context.Context) *pgx.Conn {
	for {
		conn, err := d.subscribe(ctx)
		if err == nil {
			err = d.identify(ctx, conn)
		}
		if err == nil {
			// The pooled connections most likely died with the listener's.
			d.readers.Reset()
			d.writers.Reset()
			d.away.Store(nil)
			return conn
		}
		if conn != nil {
			hangUp(ctx, conn)
		}
		d.away.Store(&err)
		select {
		case <-time.After(reconnectEvery):
		case <-ctx.Done():
			return nil
		}
	}
}

// relay passes signals on until the connection fails.
func (d *database) relay(ctx context.Context, conn *pgx.Conn) error {
	for {
		err := d.relayFor(ctx, conn, heartbeatEvery)
		if !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		if err := d.heartbeat(ctx, conn); err != nil {
			return err
		}
	}
}

func (d *database) relayFor(ctx context.Context, conn *pgx.Conn, length time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	for {
		notification, err := conn.WaitForNotification(ctx)
		if notification != nil {
			d.hear(notification.Payload)
		}
		if err != nil {
			return err
		}
	}
}

// heartbeat proves that the connection lives, by asking for the time.
func (d *database) heartbeat(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var told time.Time
	asked := d.clock.local()
	if err := conn.QueryRow(ctx, "SELECT clock_timestamp()").Scan(&told); err != nil {
		return err
	}
	if step := d.clock.observe(asked, told, d.clock.local()); step.Abs() > time.Second {
		d.log.Warn("this node's clock differs from the database's, and follows that", "step", step.Round(time.Millisecond))
	}
	return nil
}
