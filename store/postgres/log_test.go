package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/events/changelog"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
	"feedweir/store/postgres/postgrestest"
)

func nodeAt(t *testing.T, url string) *db.DB {
	return db.New(openAt(t, url), time.Now, slog.New(slog.DiscardHandler))
}

// Three nodes log changes while their connections are cut, before and after
// their commits. Each change also raises its feed's counter, which tells
// afterwards what really committed.
func TestAReaderOfTheLogSeesEachChangeOnceInOrder(t *testing.T) {
	t.Parallel()
	const nodes, feedCount, changesEach = 3, 6, 150
	server := postgrestest.Start(t)
	url := server.NewStore(t)
	reader := nodeAt(t, url)
	var writers sync.WaitGroup
	var failed atomic.Int64
	for node := range nodes {
		link := server.Link(t, url)
		d := nodeAt(t, link.URL)
		var commits atomic.Int64
		link.Tap(func(p postgrestest.Packet) bool {
			if p.ToServer || !bytes.Contains(p.Bytes, []byte("COMMIT")) && !bytes.Contains(p.Bytes, []byte("BEGIN")) || commits.Add(1)%23 != 0 {
				return true
			}
			return p.Conn.Close() != nil
		})
		writers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(node)))
			for range changesEach {
				if logChange(t.Context(), d, fmt.Sprint("feed", random.IntN(feedCount))) != nil {
					failed.Add(1)
				}
			}
		})
	}
	writing := make(chan struct{})
	go func() {
		writers.Wait()
		close(writing)
	}()

	seen := map[string]feeds.Version{}
	wake, stop := reader.Wakeups(func(s db.Signal) bool { return s.Topic == changelog.Topic })
	defer stop()
	for cursor, done := (changelog.Cursor{}), false; ; {
		page, err := db.View(t.Context(), reader, func(r db.Reader) (changelog.Page, error) { return changelog.Read(r, cursor, 7) })
		must(t, err)
		for _, record := range page.Records {
			seen[record.FeedID]++
			if record.Version != seen[record.FeedID] {
				t.Fatalf("%s: got change %d, want %d", record.FeedID, record.Version, seen[record.FeedID])
			}
		}
		cursor = page.Next
		if len(page.Records) > 0 {
			continue
		} else if done {
			break
		}
		select {
		case <-wake:
		case <-writing:
			done = true
		}
	}
	for i := range feedCount {
		id := fmt.Sprint("feed", i)
		committed, err := db.View(t.Context(), reader, db.Counter(id).Get)
		must(t, err)
		if committed == 0 || seen[id] != feeds.Version(committed) {
			t.Errorf("%s: saw %d of %d changes", id, seen[id], committed)
		}
	}
	if failed.Load() == 0 {
		t.Error("no transaction was cut")
	}
}

func logChange(ctx context.Context, d *db.DB, id string) error {
	return d.Update(ctx, func(tx *db.Tx) error {
		count, err := db.Counter(id).Add(tx, 1)
		return errors.Join(err, changelog.Append(tx, &feeds.Feed{ID: id, Edition: feeds.Edition{Version: feeds.Version(count)}}))
	})
}

// Without the lock order, the server would have to break this deadlock, and either transaction might be the one to fail.
func TestALockOutOfOrderIsNeverWaitedFor(t *testing.T) {
	t.Parallel()
	d := nodeAt(t, postgrestest.Start(t).NewStore(t))
	var holding, transactions sync.WaitGroup
	holding.Add(2)
	var failures [2][]error
	for i, keys := range [][2]string{{"a", "b"}, {"b", "a"}} {
		meet := sync.OnceFunc(func() {
			holding.Done()
			holding.Wait()
		})
		transactions.Go(func() {
			err := d.Update(t.Context(), func(tx *db.Tx) error {
				_, first := db.OrZero(tx.Lock(engine.Hosts, keys[0]))
				meet()
				_, second := db.OrZero(tx.Lock(engine.Hosts, keys[1]))
				failures[i] = append(failures[i], errors.Join(first, second))
				return errors.Join(first, second)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	transactions.Wait()
	if len(failures[0]) != 1 || len(failures[1]) != 2 || !errors.Is(failures[1][0], errContended) {
		t.Errorf("the attempts ended with %v; want one in order, and two out of order of which the first gave way", failures)
	}
}
