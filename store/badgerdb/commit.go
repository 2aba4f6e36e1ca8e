package badgerdb

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/dgraph-io/badger/v4"

	"feedweir/store/internal/engine"
)

// Transactions run one at a time, so none ever conflicts. Those that queue up
// during one sync of the log share the next, as one transaction of Badger's.
const (
	// Badger sorts a transaction's writes for each scan in it, so larger groups are slower.
	groupJobs  = 64
	groupBytes = 1 << 20
)

var errAbandoned = errors.New("a transaction that shared this one's commit panicked")

// A job is one call of Update.
type job struct {
	ctx   context.Context
	write func(engine.Tx) error

	done    chan struct{} // closed once the following are final
	signals []engine.Signal
	err     error
}

// A jobQueue holds the jobs that wait for the writer.
type jobQueue struct {
	mu   sync.Mutex
	jobs []*job
}

func (l *jobQueue) join(j *job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.jobs = append(l.jobs, j)
}

func (l *jobQueue) take() []*job {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := min(len(l.jobs), groupJobs)
	taken := slices.Clone(l.jobs[:n])
	l.jobs = slices.Delete(l.jobs, 0, n)
	return taken
}

// Update waits for its job to be done, by whichever caller is the writer.
func (d *database) Update(ctx context.Context, write func(engine.Tx) error) error {
	j := &job{ctx: ctx, write: write, done: make(chan struct{})}
	d.waiting.join(j)
	for {
		select {
		case d.writer <- struct{}{}:
			d.writeGroup()
		case <-j.done:
			for _, signal := range j.signals {
				d.listener(signal)
			}
			return j.err
		}
	}
}

// lock makes the caller the writer.
func (d *database) lock() (unlock func()) {
	d.writer <- struct{}{}
	return d.unlock
}

func (d *database) unlock() { <-d.writer }

// writeGroup does the first jobs in the queue, and then stops being the writer.
func (d *database) writeGroup() {
	defer d.unlock()
	jobs := d.waiting.take()
	defer func() { finish(jobs, errAbandoned) }()
	for size := len(jobs); len(jobs) > 0; {
		ran, failure, err := d.attempt(jobs[:size])
		switch {
		case failure != nil && ran > 0:
			// Badger cannot undo one job alone. Those before it go again, and then it does.
			size = ran
			continue
		case failure != nil:
			ran = 1
			err = failure
		}
		finish(jobs[:ran], err)
		jobs = jobs[ran:]
		size = len(jobs)
	}
}

// attempt runs jobs until one fails or the group is full, and commits unless one failed.
func (d *database) attempt(jobs []*job) (ran int, failure, err error) {
	caches := *d.caches.Load()
	appended := map[engine.Table]uint64{}
	var written int64
	unlock := func() {}
	err = d.db.Update(func(txn *badger.Txn) error {
		defer pin(txn)()
		for ; ran < len(jobs) && written < groupBytes; ran++ {
			t := &transaction{txn: txn, caches: caches, known: map[recordName]extent{}, appended: appended, mapped: &d.mapped}
			failure = d.run(jobs[ran], t)
			if failure != nil {
				return failure
			}
			jobs[ran].signals = t.signals
			caches = t.caches
			written += t.written
		}
		if written == 0 {
			return nil
		}
		// Badger maps twice a value log's size, and maps it anew, under any reader, for a commit that goes past that.
		if written > valueLogSize/2 {
			d.mapped.Lock()
			unlock = d.mapped.Unlock
		}
		return txn.Set([]byte(commitsKey), binary.AppendUvarint(nil, d.progress.Commits+1))
	})
	unlock()
	if err == nil {
		d.caches.Store(&caches)
		if written > 0 {
			d.acknowledge(d.progress.Commits + 1)
			d.written += written
			d.growBallast()
		}
	} else if failure == nil {
		ran = max(ran, 1) // a closed database runs none
	}
	return ran, failure, err
}

func (d *database) run(j *job, t *transaction) error {
	if err := j.ctx.Err(); err != nil {
		return err
	}
	if err := j.write(t); err != nil {
		return err
	}
	return d.admit(j.ctx, t)
}

func finish(jobs []*job, err error) {
	for _, j := range jobs {
		j.err = err
		if err != nil {
			j.signals = nil
		}
		close(j.done)
	}
}
