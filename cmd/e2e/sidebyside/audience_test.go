package sidebyside

import (
	"sync"
	"testing"
)

// sides holds one thing for each way to a publisher.
type sides[T any] struct{ direct, through T }

// An audience is every reader, twice. It refreshes when all stories wait for it.
type audience struct {
	t         *testing.T
	readers   []reader
	refreshes []sides[refresh] // by reader
	arrivals  chan *arrival    // nil for a story that has ended
}

// An arrival is a story that has come to a read.
type arrival struct {
	addresses sides[[]string]
	shelves   chan []sides[shelf] // by reader; closed if the readers broke down
}

func newAudience(t *testing.T, readers []reader) *audience {
	return &audience{t: t, readers: readers, arrivals: make(chan *arrival)}
}

// read waits for the next refresh. A story's first call subscribes to its addresses.
func (a *audience) read(t *testing.T, addresses sides[[]string]) []sides[shelf] {
	t.Helper()
	me := &arrival{addresses, make(chan []sides[shelf], 1)}
	a.arrivals <- me
	shelves, ok := <-me.shelves
	if !ok {
		t.Skip("a reader could not be run")
	}
	return shelves
}

func (a *audience) leave() { a.arrivals <- nil }

// attend serves the reads of so many stories, until all have left.
func (a *audience) attend(stories int) {
	for stories > 0 {
		var waiting []*arrival
		for range stories {
			if story := <-a.arrivals; story != nil {
				waiting = append(waiting, story)
			}
		}
		stories = len(waiting)
		if stories > 0 {
			shelves, ok := a.refresh(waiting)
			for _, story := range waiting {
				if ok {
					story.shelves <- shelves
				}
				close(story.shelves)
			}
		}
	}
}

// refresh runs all readers at once, and reports whether each ran to its end.
func (a *audience) refresh(stories []*arrival) (_ []sides[shelf], ok bool) {
	var addresses sides[[]string]
	for _, story := range stories {
		addresses.direct = append(addresses.direct, story.addresses.direct...)
		addresses.through = append(addresses.through, story.addresses.through...)
	}
	if a.refreshes == nil {
		a.refreshes = make([]sides[refresh], len(a.readers))
	}
	shelves := make([]sides[shelf], len(a.readers))
	var running sync.WaitGroup
	for i, r := range a.readers {
		running.Go(func() { shelves[i].direct = a.run(r, &a.refreshes[i].direct, addresses.direct) })
		running.Go(func() { shelves[i].through = a.run(r, &a.refreshes[i].through, addresses.through) })
	}
	running.Wait()
	for _, s := range shelves {
		if s.direct == nil || s.through == nil {
			return nil, false
		}
	}
	return shelves, true
}

// run refreshes one reader on one side. If that fails the test, it ends only its goroutine.
func (a *audience) run(r reader, refresh *refresh, addresses []string) shelf {
	if *refresh == nil {
		*refresh = r.subscribe(a.t, newHome(a.t), addresses)
	}
	return shelve(a.t, r.name, (*refresh)())
}

func shelve(t *testing.T, reader string, all []stored) shelf {
	held := shelf{}
	for _, s := range all {
		if e, ok := see(s); ok {
			held[e.mark] = append(held[e.mark], e)
		} else {
			t.Errorf("%s holds what nobody published: %+v", reader, s)
		}
	}
	return held
}
