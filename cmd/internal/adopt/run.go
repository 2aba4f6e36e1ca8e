package adopt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// A Job is one run of the command.
type Job struct {
	Location
	Daemon       Daemon
	Undo, DryRun bool
	// Out gets the plan and the result, and Progress the counts along the way.
	Out, Progress io.Writer
}

// A run is a Job under way.
type run struct {
	Job
	reader  reader
	journal *journal

	moved, unchanged, left int
}

// Run adopts the reader, or moves it out. A feed that cannot be moved is listed, and is no error.
func (job Job) Run(ctx context.Context) error {
	reader, err := open(job.Location, newEditor(job.Undo, time.Now()))
	if err != nil {
		return err
	}
	r := &run{Job: job, reader: reader}
	feeds, err := r.begin(ctx)
	if err != nil {
		return err
	}
	defer r.journal.close()
	r.journal.addBase(job.Daemon.URL)

	unchanged := "already adopted"
	if job.Undo {
		unchanged = "already direct"
		err = r.moveOut(ctx, feeds)
	} else {
		err = r.moveIn(ctx, feeds)
	}
	if err != nil && r.moved > 0 {
		return fmt.Errorf("%w; %d feeds were moved, and another run will do the rest", err, r.moved)
	} else if err != nil {
		return fmt.Errorf("%w; no feed was moved", err)
	}
	moved := "moved"
	if job.DryRun {
		moved = "to move"
	}
	_, err = fmt.Fprintf(job.Out, "%d %s, %d %s, %d left as they were\n", r.moved, moved, r.unchanged, unchanged, r.left)
	return err
}

// begin lists the reader's feeds, and opens the journal.
func (r *run) begin(ctx context.Context) ([]feed, error) {
	openIt := readJournal
	if !r.DryRun {
		openIt = openJournal
		unlock, err := r.reader.lock()
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	feeds, err := r.reader.feeds(ctx)
	if err != nil {
		return nil, err
	}
	r.journal, err = openIt(r.reader.journalPath())
	return feeds, err
}

func (r *run) moveOut(ctx context.Context, feeds []feed) error {
	var moves []move
	for _, f := range feeds {
		switch publisher, adopted := r.journal.original(f); {
		case !adopted:
			r.unchanged++
		case publisher == "":
			r.leave(f, "adopt did not give it this address; feedweir export --original has its publisher's")
		case r.DryRun:
			r.plan(feed{url: publisher, settings: f.settings})
		default:
			moves = append(moves, move{feed: f, to: publisher, out: true})
		}
	}
	return r.apply(ctx, moves)
}

func (r *run) leave(f feed, cause string) {
	r.left++
	fmt.Fprintf(r.Out, "left %s: %s\n", f, cause)
}

// leaveOn lists a feed if the error concerns it alone, and returns any other error.
func (r *run) leaveOn(f feed, err error) error {
	if _, ok := errors.AsType[feedError](err); ok {
		r.leave(f, err.Error())
		return nil
	}
	return err
}

func (r *run) plan(f feed) {
	r.moved++
	fmt.Fprintf(r.Out, "would move %s\n", f)
}

// apply makes some moves under the reader's lock, and counts those that took effect.
func (r *run) apply(ctx context.Context, moves []move) error {
	if len(moves) == 0 {
		return nil
	}
	unlock, err := r.reader.lock()
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx) // an interrupt waits for the batch
	if err := r.reader.move(ctx, moves); err != nil {
		return err
	}
	feeds, err := r.reader.feeds(ctx)
	if err != nil {
		return err
	}
	has := map[[2]string]bool{}
	for _, f := range feeds {
		has[[2]string{f.id, f.url}] = true
	}
	for _, m := range moves {
		if has[[2]string{m.id, m.to}] {
			r.moved++
			continue
		}
		if m.out {
			m.url = m.to // the other has the key in it
		}
		r.leave(m.feed, "the reader did not take the new URL, which another of its feeds may have")
	}
	return nil
}
