package rig

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// A Database is a PostgreSQL server.
type Database struct {
	*Process
	URL string

	tables string
	empty  int64
}

// Database runs a server with its default settings, which only listens on a socket in its private folder.
func (r *Rig) Database(ctx context.Context) (*Database, error) {
	initdb, err := Find("initdb")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL's %w; --engines=badger leaves it out", err)
	}
	dir, err := os.MkdirTemp("", "feedbench-postgres-")
	if err != nil {
		return nil, err
	}
	r.Defer(func() { os.RemoveAll(dir) })
	create := exec.CommandContext(ctx, initdb, "-D", dir, "-U", "bench", "--auth=trust", "--no-sync", "--no-locale")
	serve := exec.Command(filepath.Join(filepath.Dir(initdb), "postgres"), "-D", dir, "-k", dir, "-c", "listen_addresses=")
	create.Dir = dir
	serve.Dir = dir
	if err := avoidRoot(dir, create, serve); err != nil {
		return nil, err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	d := &Database{URL: "postgres:///postgres?user=bench&port=5432&host=" + url.QueryEscape(dir), tables: filepath.Join(dir, "base")}
	d.empty = diskUse(d.tables)
	d.Process, err = r.Start(serve, syscall.SIGQUIT)
	if err != nil {
		return nil, err
	}
	return d, d.AwaitLog(ctx, "ready to accept connections")
}

// clear drops every table.
func (d *Database) clear(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, d.URL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	return err
}

// logged returns the position in the write-ahead log.
func (d *Database) logged(ctx context.Context) (position int64, _ error) {
	conn, err := pgx.Connect(ctx, d.URL)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint").Scan(&position)
	return position, err
}

// Disk returns the space that the data takes. The empty catalogues and the log, whose size is a setting, are left out.
func (d *Database) Disk() int64 { return diskUse(d.tables) - d.empty }

// avoidRoot hands a folder and commands to nobody, as PostgreSQL refuses to run as root.
func avoidRoot(dir string, commands ...*exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, err1 := strconv.Atoi(nobody.Uid)
	gid, err2 := strconv.Atoi(nobody.Gid)
	for _, cmd := range commands {
		runAs(cmd, uid, gid)
	}
	return errors.Join(err1, err2, os.Chown(dir, uid, gid))
}
