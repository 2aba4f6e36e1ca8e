package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	checkEvery = 250 * time.Millisecond
	// Moves are made in batches, so that the reader's files are seldom locked.
	batchEvery = 5 * time.Second
	// stallTimeout is how long to wait when no fetch ends, or when the reader stays locked.
	stallTimeout = 5 * time.Minute
)

// An adoption is a run that moves feeds in.
type adoption struct {
	*run
	base    string // feedweir's address for readers
	key     string
	madeKey bool
	tried   bool // the reader has fetched a feed from feedweir

	queues   [][]added // for each host, in the order that feedweir fetches them
	ready    []move
	recorded int // how many of ready are in the journal
}

// An added feed waits for a fetch that is later than staleAt.
type added struct {
	feed
	feedID  string
	staleAt time.Time
}

func (r *run) moveIn(ctx context.Context, feeds []feed) error {
	a := &adoption{run: r}
	queueOf := map[string]int{}
	for _, f := range feeds {
		switch _, adopted := r.journal.original(f); {
		case adopted:
			r.unchanged++
		case f.stays != "":
			r.leave(f, f.stays)
		case !isWebURL(f.url):
			r.leave(f, "it is not an http or https URL")
		case r.DryRun:
			r.plan(f)
		default:
			if err := r.leaveOn(f, a.add(ctx, f, queueOf)); err != nil {
				return err
			}
		}
	}
	return a.finish(ctx)
}

// add tells feedweir of a feed, and queues it.
func (a *adoption) add(ctx context.Context, f feed, queueOf map[string]int) error {
	state, err := a.Daemon.add(ctx, f)
	if err != nil {
		return err
	}
	if a.base == "" {
		a.base = state.base()
		a.key = a.journal.key(a.base)
		a.journal.addBase(a.base)
	}
	if _, adopted := a.journal.original(f); adopted {
		a.unchanged++
		return nil
	}
	waiting := added{feed: f, feedID: state.ID}
	if state.State != "paused" && (state.Failure != nil || state.State == "idle") {
		waiting.staleAt = state.lastFetch()
		if err := a.Daemon.fetch(ctx, state.ID); err != nil {
			return err
		}
	}
	i, known := queueOf[state.Host]
	if !known {
		i = len(a.queues)
		queueOf[state.Host] = i
		a.queues = append(a.queues, nil)
	}
	a.queues[i] = append(a.queues[i], waiting)
	return nil
}

func (a *adoption) waiting() (count int) {
	for _, queue := range a.queues {
		count += len(queue)
	}
	return count
}

// finish moves each queued feed once feedweir has it.
func (a *adoption) finish(ctx context.Context) error {
	lastBatch := time.Now()
	lastFetch := time.Now()
	for a.waiting()+len(a.ready) > 0 {
		before := a.waiting()
		if err := a.collect(ctx); err != nil {
			return err
		}
		if a.waiting() < before {
			lastFetch = time.Now()
		}
		stalled := time.Since(lastFetch) > stallTimeout
		if stalled {
			for _, f := range slices.Concat(a.queues...) {
				a.leave(f.feed, "feedweir has not fetched it yet; run adopt again later")
			}
			a.queues = nil
		}
		if a.waiting() == 0 || time.Since(lastBatch) > batchEvery {
			err := a.moveReady(ctx)
			if err != nil && (stalled || !errors.Is(err, errLocked)) {
				return err
			}
			if err == nil && a.waiting() == 0 {
				return nil
			}
			if time.Since(lastBatch) > batchEvery {
				lastBatch = time.Now()
				fmt.Fprintf(a.Progress, "%d moved, %d waiting for their publishers, %d waiting for %s to quit\n", a.moved, a.waiting(), len(a.ready), a.Reader)
			}
		}
		select {
		case <-ctx.Done():
			return errors.New("interrupted")
		case <-time.After(checkEvery):
		}
	}
	return nil
}

// collect takes the feeds whose fetch has ended off the queues.
func (a *adoption) collect(ctx context.Context) error {
	for i := range a.queues {
		for len(a.queues[i]) > 0 {
			f := a.queues[i][0]
			pending, err := a.examine(ctx, f)
			if pending {
				break
			}
			if err := a.leaveOn(f.feed, err); err != nil {
				return err
			}
			a.queues[i] = a.queues[i][1:]
		}
	}
	return nil
}

func (a *adoption) examine(ctx context.Context, f added) (pending bool, _ error) {
	state, err := a.Daemon.state(ctx, f.feedID)
	fetched := state.lastFetch().After(f.staleAt)
	switch {
	case err != nil:
		return false, err
	case state.State == "paused":
		return false, feedErrorf("it is paused in feedweir")
	case !fetched && time.Until(state.HostPausedUntil) > stallTimeout:
		return false, feedErrorf("its host has asked feedweir to wait until %s", state.HostPausedUntil.Local().Format(time.DateTime))
	case !fetched:
		return true, nil
	case state.Failure != nil:
		return false, feedErrorf("feedweir cannot fetch it: %s", state.Failure.Message)
	default:
		return false, a.prepare(ctx, f.feed, state)
	}
}

// prepare reads a feed at its new address, and readies its move if no post would come again.
func (a *adoption) prepare(ctx context.Context, f feed, state feedState) error {
	ownPath := strings.TrimPrefix(state.ProxyURL, a.base)
	path, served, err := a.choosePath(ctx, f, state.Private, ownPath)
	if err != nil {
		return err
	}
	if served.status != http.StatusOK {
		return feedErrorf("feedweir answers %d for it: %.200q", served.status, strings.TrimSpace(string(served.body)))
	}
	original, err := a.Daemon.read(ctx, ownPath+"/original")
	if err != nil {
		return err
	}
	direct := parseDocument(original.body, cmp.Or(served.contentLocation, f.url))
	through := parseDocument(served.body, cmp.Or(served.contentLocation, a.base+path))
	if err := a.reader.checkPosts(ctx, f, direct, through); err != nil {
		return err
	}
	a.ready = append(a.ready, move{feed: f, to: a.base + path, posts: through.posts})
	return nil
}

// choosePath returns the feed's address under feedweir's, and what is served there.
//
// It holds the publisher's URL if it can: then feedweir tells the reader that URL as
// the base of relative ids, and moving out needs no record. A login that the reader
// keeps apart from the URL stays out of it, so such a feed gets the operator's address.
func (a *adoption) choosePath(ctx context.Context, f feed, private bool, ownPath string) (string, reply, error) {
	if private && !f.loginIsInURL() {
		served, err := a.Daemon.read(ctx, ownPath)
		return ownPath, served, err
	}
	path := "/feed/" + f.url
	if a.key != "" {
		path = "/k/" + a.key + path
	}
	served, err := a.Daemon.read(ctx, path)
	needsKey := served.status == http.StatusUnauthorized || (served.status == http.StatusForbidden && a.key == "")
	if err != nil || !needsKey || a.madeKey {
		return path, served, err
	}
	key, err := a.Daemon.makeKey(ctx, a.Reader)
	if err != nil {
		return "", reply{}, err
	}
	a.key = key
	a.madeKey = true
	if err := a.journal.append(record{Base: a.base, Key: key}); err != nil {
		return "", reply{}, err
	}
	fmt.Fprintf(a.Out, "made the key %q\n", a.Reader)
	return a.choosePath(ctx, f, private, ownPath)
}

// loginIsInURL reports whether the URL alone says all that the publisher asks for.
func (f feed) loginIsInURL() bool {
	u, err := url.Parse(f.url)
	return err == nil && u.User != nil && f.settings.Username+f.settings.Password+f.settings.Cookie == ""
}

// moveReady makes the moves that are ready. Before the first, the reader must show that it can reach feedweir.
func (a *adoption) moveReady(ctx context.Context) error {
	if len(a.ready) == 0 {
		return nil
	}
	if !a.tried {
		if err := a.try(ctx); err != nil {
			return fmt.Errorf("it cannot fetch from feedweir at %s: %w", a.base, err)
		}
		a.tried = true
	}
	var records []record
	for _, m := range a.ready[a.recorded:] {
		records = append(records, record{Base: a.base, ID: m.id, From: m.url, To: m.to})
	}
	// A kill after this leaves records of moves that were not made, which match no feed.
	if err := a.journal.append(records...); err != nil {
		return err
	}
	a.recorded = len(a.ready)
	if err := a.apply(ctx, a.ready); err != nil {
		return err
	}
	a.ready = nil
	a.recorded = 0
	return nil
}

// try needs one success among a few feeds, as the reader may be unable to read a feed for reasons of its own.
func (a *adoption) try(ctx context.Context) (err error) {
	const attempts = 3
	for _, m := range a.ready[:min(len(a.ready), attempts)] {
		err = a.reader.try(ctx, m.feed, m.to)
		if err == nil {
			return nil
		}
		// Readers quote the address, with its key and password.
		err = errors.New(strings.ReplaceAll(err.Error(), m.to, a.base))
	}
	return err
}
