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
)

type database struct {
	*Process
	url    string
	tables string
	empty  int64
}

// startPostgres runs a server with its default settings, which only listens on a socket in its private folder.
func (r *Rig) startPostgres(ctx context.Context) (*database, error) {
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
	create.Dir, serve.Dir = dir, dir
	if err := avoidRoot(dir, create, serve); err != nil {
		return nil, err
	}
	if output, err := create.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	d := &database{url: "postgres:///postgres?user=bench&port=5432&host=" + url.QueryEscape(dir), tables: filepath.Join(dir, "base")}
	d.empty = diskUse(d.tables)
	if d.Process, err = r.Start(serve, syscall.SIGQUIT); err != nil {
		return nil, err
	}
	return d, d.AwaitLog(ctx, "ready to accept connections")
}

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
