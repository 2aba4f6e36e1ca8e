package rig

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Process is a program that the rig started.
type Process struct {
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
}

// Start runs a command with its output in a log file. It gets the stop signal when the rig ends.
func (r *Rig) Start(cmd *exec.Cmd, stop os.Signal) (*Process, error) {
	log, err := os.CreateTemp(r.dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout = log
	cmd.Stderr = log
	if cmd.Dir == "" {
		cmd.Dir = r.dir
	}
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd, log.Name(), make(chan struct{})}
	go func() {
		defer close(p.ended)
		_ = cmd.Wait() // Exited reports it
	}()
	r.Defer(func() { p.end(stop) })
	return p, nil
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() { p.end(os.Kill) }

func (p *Process) end(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	select {
	case <-p.ended:
	case <-time.After(30 * time.Second):
		_ = p.cmd.Process.Kill()
		<-p.ended
	}
}

// Exited returns an error with the end of the log if the process is gone.
func (p *Process) Exited() error {
	select {
	case <-p.ended:
		log := p.Log()
		return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, log[max(len(log)-4000, 0):])
	default:
		return nil
	}
}

// Log returns all that the process has printed.
func (p *Process) Log() []byte {
	log, _ := os.ReadFile(p.log)
	return bytes.TrimSpace(log)
}

// Await calls ready until it succeeds, or the process ends.
func (p *Process) Await(ctx context.Context, ready func() error) error {
	const patience = time.Hour // applying new polling flags to a million feeds takes over ten minutes
	var exit error
	err := Eventually(ctx, patience, func() error {
		exit = p.Exited()
		if exit != nil {
			return nil
		}
		return ready()
	})
	if exit != nil {
		return exit
	}
	return err
}

// AwaitLog waits until the process has printed a text.
func (p *Process) AwaitLog(ctx context.Context, text string) error {
	return p.Await(ctx, func() error {
		if !bytes.Contains(p.Log(), []byte(text)) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

// A LogCount counts the lines with some text that a process prints from now on.
type LogCount struct {
	process *Process
	text    []byte
	offset  int64 // of the first line not counted yet
	count   int
}

// CountLog starts a count.
func (p *Process) CountLog(text string) *LogCount {
	return &LogCount{process: p, text: []byte(text), offset: int64(len(p.Log()))}
}

// Await waits until there are so many lines. It reads each only once, so as not to disturb a measurement.
func (c *LogCount) Await(ctx context.Context, want int) error {
	log, err := os.Open(c.process.log)
	if err != nil {
		return err
	}
	defer log.Close()
	return Eventually(ctx, 2*time.Minute, func() error {
		added, err := io.ReadAll(io.NewSectionReader(log, c.offset, math.MaxInt32))
		lines := added[:bytes.LastIndexByte(added, '\n')+1]
		c.offset += int64(len(lines))
		c.count += bytes.Count(lines, c.text)
		if err == nil && c.count < want {
			err = fmt.Errorf("the log has %q %d times, not %d", c.text, c.count, want)
		}
		return err
	})
}

// AwaitPort waits until the process accepts connections.
func (p *Process) AwaitPort(ctx context.Context, address string) error {
	return p.Await(ctx, func() error {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}
