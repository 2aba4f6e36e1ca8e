package sidebyside

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A busy site lists a thousand posts, and publishes twenty thousand while everyone
// is away. That is more than one reply or delivery holds. Neither these readers nor
// the subscriber follow archive links, so asking again must be enough.
func TestALongAbsence(t *testing.T) {
	const listed, missed = 1000, 20_000
	proxy := startFeedweir(t, binary(t), withWebSub)
	s := newSite(t, blog.ordered("busy", func(_ *site, posts []*post) []*post { return posts[:min(len(posts), listed)] }), 0, [32]byte{})
	f := proxy.add(t, s)

	// One asks for deltas, and the other takes whole documents.
	away := map[string]refresh{}
	for _, r := range chosenReaders(t, "newsboat", "Miniflux") {
		away[r.name] = r.subscribe(t, newHome(t), []string{f.address})
		away[r.name]()
		away[r.name]() // see play
	}
	subscriber := newSubscriber(t, proxy.url+"/hub", f.address)
	stop := subscriber.start(t)
	await(t, "the subscriber is known", func() bool { return len(f.state().Subscribers) == 1 })
	stop()

	for range missed / listed {
		s.change(publish(listed).change)
		f.poll()
	}

	for name, refresh := range away {
		var held []stored
		for refreshes := 1; len(held) < backlog+missed; refreshes++ {
			before := len(held)
			held = refresh()
			if len(held) <= before {
				break
			}
			t.Logf("%s holds %d posts after refresh %d", name, len(held), refreshes)
		}
		wantEachOnce(t, name, s.posts, shelve(t, name, held))
	}

	subscriber.start(t)
	defer func() { t.Logf("the subscriber, as feedweir last saw it: %+v", f.state().Subscribers) }()
	await(t, "the subscriber has every post", func() bool {
		received := subscriber.received(t)
		for _, p := range s.posts[backlog:] {
			if !received[p.Headline()] {
				return false
			}
		}
		return true
	})
}

func wantEachOnce(t *testing.T, reader string, posts []*post, held shelf) {
	t.Helper()
	byCopies := map[int]int{}
	for _, p := range posts {
		byCopies[len(held[p.mark])]++
	}
	if once := byCopies[1]; once != len(posts) {
		t.Errorf("of %d posts, %s lacks %d and has %d more than once", len(posts), reader, byCopies[0], len(posts)-once-byCopies[0])
	}
}

// A subscriber is Node.js's pubsubhubbub package. It subscribes at each start, and logs what it receives.
type subscriber struct {
	home home
	args []string
}

func newSubscriber(t *testing.T, hub, topic string) subscriber {
	folder, err := filepath.Abs("../testdata/subscriber")
	must(t, err)
	need(t, exec.LookPath, "node")
	need(t, os.Stat, filepath.Join(folder, "node_modules"))
	_, port, _ := strings.Cut(reservePort(t), ":")
	return subscriber{newHome(t), []string{filepath.Join(folder, "subscribe.js"), port, hub, topic}}
}

func (s subscriber) start(t *testing.T) (stop func()) { return s.home.start(t, "node", s.args...) }

// received returns the titles that were delivered.
func (s subscriber) received(t *testing.T) map[string]bool {
	titles := map[string]bool{}
	for _, title := range titlePattern.FindAllString(s.home.log(t), -1) {
		titles[title] = true
	}
	return titles
}
