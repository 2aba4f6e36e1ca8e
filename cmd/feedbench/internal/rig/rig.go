// Package rig runs real programs on loopback, in temporary folders, and reads what they use.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"feedweir/cmd/internal/loopback"
)

// ErrMissing says that a program is not installed.
var ErrMissing = errors.New("is not installed")

// A Rig is what every benchmark needs. Whatever is started or made on it ends with it.
type Rig struct {
	Settings

	dir     string
	mu      sync.Mutex
	cleanup []func()
}

// Settings are what all benchmarks have in common.
type Settings struct {
	Binary      string   // the feedweir under test
	DaemonFlags []string // are added to each of its starts
	Engines     []Engine
	Seed        uint64    // of all that is random, except timing
	Tables      io.Writer // results
	Progress    io.Writer
}

// Within runs work on a new rig, with a temporary folder and processes of its own, and closes that.
func (s Settings) Within(work func(*Rig) error) error {
	dir, err := os.MkdirTemp("", "feedbench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := &Rig{Settings: s, dir: dir}
	defer r.close()
	return work(r)
}

// PerEngine runs work for each engine in turn, on a rig of its own.
func (s Settings) PerEngine(work func(*Rig, Engine) error) error {
	for _, engine := range s.Engines {
		if err := s.Within(func(r *Rig) error { return work(r, engine) }); err != nil {
			return fmt.Errorf("on %s: %w", engine, err)
		}
	}
	return nil
}

// Together is PerEngine, all at once, for work that does not measure speed. It returns the results in order.
func Together[T any](ctx context.Context, s Settings, work func(context.Context, *Rig, Engine) (T, error)) ([]T, error) {
	results := make([]T, len(s.Engines))
	group, ctx := errgroup.WithContext(ctx)
	for i, engine := range s.Engines {
		group.Go(func() error {
			return s.Within(func(r *Rig) (err error) {
				results[i], err = work(ctx, r, engine)
				if err != nil {
					return fmt.Errorf("on %s: %w", engine, err)
				}
				return nil
			})
		})
	}
	return results, group.Wait()
}

// Defer has a function called when the rig ends, before those that were deferred earlier.
func (r *Rig) Defer(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cleanup = append(r.cleanup, f)
}

func (r *Rig) close() {
	for _, f := range slices.Backward(r.cleanup) {
		f()
	}
}

// Path returns a name in the rig's folder.
func (r *Rig) Path(name string) string { return filepath.Join(r.dir, name) }

// Say reports progress.
func (r *Rig) Say(format string, args ...any) {
	fmt.Fprintln(r.Progress, time.Now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// SteppedClock is the build tag that SetClock needs.
const SteppedClock = "steppedclock"

// Build compiles feedweir from the module around the working directory, and makes it the binary under test.
func (r *Rig) Build(ctx context.Context, tags string) error {
	r.Binary = r.Path("feedweir")
	if output, err := exec.CommandContext(ctx, "go", "build", "-tags="+tags, "-o", r.Binary, "feedweir/cmd/feedweir").CombinedOutput(); err != nil {
		return fmt.Errorf("building feedweir (run inside its repository, or pass --binary): %w\n%s", err, output)
	}
	return nil
}

// Find looks for a program on the PATH, and where Debian keeps servers.
func Find(program string) (string, error) {
	versions, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program)
	for _, candidate := range append([]string{program, "/usr/sbin/" + program}, versions...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w", program, ErrMissing)
}

// FreeAddress returns a loopback address that nothing listens on, and that stays the rig's own.
func (r *Rig) FreeAddress() (string, error) {
	port, err := loopback.Reserve()
	if err == nil {
		r.Defer(port.Release)
	}
	return port.Address, err
}

// Sleep reports whether the context outlasted the wait.
func Sleep(ctx context.Context, wait time.Duration) bool {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Eventually calls check until it succeeds, and returns its last error if patience runs out.
func Eventually(ctx context.Context, patience time.Duration, check func() error) error {
	for began := time.Now(); ; {
		err := check()
		if err == nil {
			return nil
		}
		if time.Since(began) > patience {
			return fmt.Errorf("after %s: %w", patience, err)
		}
		if !Sleep(ctx, min(2*time.Millisecond+time.Since(began)/50, 250*time.Millisecond)) {
			return ctx.Err()
		}
	}
}

// Each calls work for every number below count, on some goroutines, and stops at the first error.
func Each(ctx context.Context, count, goroutines int, work func(int) error) error {
	group, running := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range goroutines {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count && running.Err() == nil; i = int(next.Add(1)) - 1 {
				if err := work(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
