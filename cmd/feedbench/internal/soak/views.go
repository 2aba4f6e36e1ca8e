package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/mmcdole/gofeed"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// evenEntries is the query of every view.
const evenEntries = `link:/[02468]$/`

// views are a filter of one feed of each kind, and a merge of many. Each has a
// reader that keeps up, and one that is away for many kills at a time.
type views struct {
	*soak
	readers []*viewReader
}

type viewReader struct {
	*soak
	path    string
	sources []int
	pause   time.Duration

	mu   sync.Mutex
	etag string
	ids  map[synth.Ref]string // of all that it has been given, which is how a real reader tells entries apart
}

func newViews(ctx context.Context, s *soak) (part, error) {
	v := &views{soak: s}
	for _, sources := range [][]int{{0}, {1}, {2}, {3}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}} {
		view := world.View{Name: fmt.Sprint("Even entries of ", sources), Query: evenEntries}
		for _, feed := range sources {
			view.Feeds = append(view.Feeds, path.Base(s.record.path(feed)))
		}
		served, err := s.operator.AddView(ctx, view)
		if err != nil {
			return nil, err
		}
		for _, pause := range []time.Duration{s.Life / 2, 25 * s.Life} {
			reader := &viewReader{soak: s, path: served, sources: sources, pause: pause, ids: map[synth.Ref]string{}}
			if err := reader.read(ctx, 0); err != nil {
				return nil, err
			}
			v.readers = append(v.readers, reader)
		}
	}
	return v, nil
}

func (v *views) run(_, acting context.Context) {
	var readers sync.WaitGroup
	for i, reader := range v.readers {
		readers.Go(func() {
			v.act(acting, 30+uint64(i), reader.pause, func(ctx context.Context, node, _ int) { v.answered("a view", reader.read(ctx, node)) })
		})
	}
	readers.Wait()
}

func (r *viewReader) read(ctx context.Context, node int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	daemon := r.cluster.Node(node)
	reply, err := daemon.Do(ctx, http.MethodGet, daemon.URL(r.path), nil, "If-None-Match", r.etag)
	if err != nil || reply.Status == http.StatusNotModified {
		return err
	}
	if reply.Status != http.StatusOK {
		return world.Refusal{Reply: reply}
	}
	if err := r.take(reply.Body); err != nil {
		r.record.fault("the view of the feeds %v: %w", r.sources, err)
	}
	r.etag = reply.Header.Get("ETag")
	return nil
}

// take checks a document, and keeps its entries.
func (r *viewReader) take(document []byte) error {
	parsed, err := gofeed.NewParser().Parse(bytes.NewReader(document))
	if err != nil {
		return fmt.Errorf("it is torn: %w", err)
	}
	listed, ids := map[synth.Ref]bool{}, map[string]bool{}
	for _, item := range parsed.Items {
		ref, err := synth.RefOf(item.Link)
		switch {
		case err != nil:
			return err
		case ref.Entry%2 != 0 || !slices.Contains(r.sources, ref.Feed):
			return fmt.Errorf("entry %v does not match", ref)
		case listed[ref] || ids[item.GUID]:
			return fmt.Errorf("entry %v, or its id, is listed twice", ref)
		case r.ids[ref] != "" && r.ids[ref] != item.GUID:
			return fmt.Errorf("entry %v came as %q, and again as %q", ref, r.ids[ref], item.GUID)
		case len(r.sources) == 1 && !bytes.Contains(document, r.record.feeds[ref.Feed].AppendEntry(nil, ref.Entry)):
			return fmt.Errorf("entry %v is altered", ref)
		}
		listed[ref] = true
		ids[item.GUID] = true
		r.ids[ref] = item.GUID
		r.record.with(ref.Feed, func(f *feedRecord) { r.record.acknowledge(f, ref.Entry) })
	}
	return nil
}

// shortfall names the matching entries, posted since the view was made, that the reader lacks.
func (r *viewReader) shortfall() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, feed := range r.sources {
		r.record.with(feed, func(f *feedRecord) {
			settled := entries{}
			for entry := range f.acknowledged {
				settled[entry] = entry%2 != 0 || r.ids[synth.Ref{Feed: feed, Entry: entry}] != ""
			}
			err = errors.Join(err, f.lacking(fmt.Sprintf("a reader every %s of the view of %v", r.pause, r.sources), settled, f.Window))
		})
	}
	return err
}

func (v *views) settle(ctx context.Context) error {
	return rig.Each(ctx, len(v.readers), 1, func(i int) error {
		return rig.Eventually(ctx, patience, func() error { return errors.Join(v.readers[i].read(ctx, 0), v.readers[i].shortfall()) })
	})
}

func (v *views) counts() []count {
	given := 0
	for _, reader := range v.readers {
		given += len(reader.ids)
	}
	return []count{{"entries read through views", given}}
}
