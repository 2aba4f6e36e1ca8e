package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// timeout is how long the database may take over a connection or a small exchange.
	timeout = 5 * time.Second
	// slowestTransfer, in bytes a second, gives larger exchanges more time.
	slowestTransfer = 2 << 20

	defaultPoolSize = 8
)

// A setting is one of the server's, for a session.
type setting struct{ name, value string }

func commonSettings() []setting {
	return []setting{
		// Every statement has one right plan, by an index, even if it is prepared while its table is empty.
		{"plan_cache_mode", "force_generic_plan"}, {"enable_seqscan", "off"}, {"enable_bitmapscan", "off"}, {"jit", "off"},
		// End the sessions of a node that has vanished, or has stopped reading.
		{"tcp_keepalives_idle", "10s"}, {"tcp_keepalives_interval", "5s"}, {"tcp_user_timeout", "20s"},
	}
}

func readerSettings() []setting {
	// A backup is idle while its own reader is slow. It holds no lock, only old rows.
	return append(commonSettings(), setting{"idle_in_transaction_session_timeout", "10min"})
}

func writerSettings() []setting {
	return append(commonSettings(),
		// A frozen node loses the locks that it holds,
		setting{"idle_in_transaction_session_timeout", "4s"},
		// and its place in the queues for others. This also ends deadlocks.
		setting{"lock_timeout", "500ms"},
		// One that froze halfway through sending a large value is not idle. From PostgreSQL 17 on, this ends it.
		setting{"transaction_timeout", "2min"},
	)
}

// applySettings leaves out those that the server is too old for. An
// acknowledgement must outlast a crash of the server, whatever its default is.
const applySettings = `
	SELECT set_config(name, wanted.value, false) FROM unnest($1::text[], $2::text[]) AS wanted (name, value)
	WHERE current_setting(name, true) IS NOT NULL
	UNION ALL
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

func configure(ctx context.Context, conn *pgx.Conn, settings []setting) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var names, values []string
	for _, s := range settings {
		names = append(names, s.name)
		values = append(values, s.value)
	}
	_, err := conn.Exec(ctx, applySettings, names, values)
	return err
}

func newPool(ctx context.Context, config *pgxpool.Config, settings []setting) (*pgxpool.Pool, error) {
	config = config.Copy()
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error { return configure(ctx, conn, settings) }
	return pgxpool.NewWithConfig(ctx, config)
}

// parseURL never quotes the URL: in a malformed one, any part may be the password.
func parseURL(raw string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(raw, "://")
	// An @ after the authority is the sign of a password that ended it early.
	tail := ""
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		tail = rest[end:]
	}
	_, badEscape := url.PathUnescape(rest)
	if (scheme != "postgres" && scheme != "postgresql") || badEscape != nil || strings.Contains(tail, "@") {
		return nil, errors.New("--database must look like postgres://USER:PASSWORD@HOST/DATABASE, with any / ? # @ or % in the password percent-encoded")
	}
	config, err := pgxpool.ParseConfig(raw)
	if err != nil {
		if parseErr, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			parseErr.ConnString = "--database"
		}
		return nil, err
	}
	dropLibpqOptions(config.ConnConfig.RuntimeParams)
	if !strings.Contains(tail, "pool_max_conns=") {
		config.MaxConns = defaultPoolSize
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = timeout
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "feedweir"
	}
	return config, nil
}

// dropLibpqOptions removes the options that only tune libpq, as pgx would send them
// to the server, which refuses them. One that demands protection stays, to be refused.
func dropLibpqOptions(params map[string]string) {
	for _, name := range []string{
		"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout",
		"fallback_application_name", "load_balance_hosts", "sslcompression", "gsslib", "gssdelegation",
	} {
		delete(params, name)
	}
	if params["gssencmode"] != "require" {
		delete(params, "gssencmode")
	}
	if params["ssl_min_protocol_version"] != "TLSv1.3" { // Go accepts nothing below 1.2
		delete(params, "ssl_min_protocol_version")
	}
}

// acquire takes a connection, or fails at once while the database is known to be away.
func (d *database) acquire(ctx context.Context, pool *pgxpool.Pool) (*pgxpool.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if away := d.away.Load(); away != nil {
		return nil, *away
	}
	brief, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := pool.Acquire(brief)
	return conn, explain(ctx, err)
}

// explain keeps a deadline of ours from passing for the caller's, and an error on one line.
func explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("PostgreSQL did not answer in time")
	case sqlState(err) == "":
		return fmt.Errorf("PostgreSQL is out of reach: %s", strings.Join(strings.Fields(err.Error()), " "))
	default:
		pgErr, _ := errors.AsType[*pgconn.PgError](err)
		return fmt.Errorf("PostgreSQL said %w", pgErr)
	}
}

// sqlState returns the server's code for an error, or "" if it did not come from the server.
func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
