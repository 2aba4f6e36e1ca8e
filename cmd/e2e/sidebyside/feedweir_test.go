package sidebyside

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const adminPassword = "side-by-side"

// binary returns the program under test.
func binary(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short runs no outside program")
	}
	if path := os.Getenv("SIDEBYSIDE_BINARY"); path != "" {
		return path
	}
	// Go reuses a test's result until a file that it looked at changes, so look at them all.
	for _, folder := range []string{"cmd", "poller", "proxy", "store", "web", "websub"} {
		must(t, filepath.WalkDir("../../../"+folder, func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	path := filepath.Join(t.TempDir(), "feedweir")
	if output, err := exec.Command("go", "build", "-o", path, "feedweir/cmd/feedweir").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

// A feedweir runs at its default flags, but that it may reach the test's sites, and without a pause.
type feedweir struct {
	url    string
	webSub bool
}

// withWebSub is a flag that gets feedweir's own address as its value.
const withWebSub = "--public-url"

func startFeedweir(t *testing.T, binary string, flags ...string) feedweir {
	t.Helper()
	address, home := reservePort(t), newHome(t)
	w := feedweir{"http://" + address, slices.Contains(flags, withWebSub)}
	if w.webSub {
		flags = slices.Insert(flags, slices.Index(flags, withWebSub)+1, w.url)
	}
	home.start(t, binary, append(flags, "--listen", address, "--admin-password", adminPassword, "--allow-net=127.0.0.1/32", "--host-gap=0")...)
	t.Cleanup(func() {
		for line := range strings.Lines(home.log(t)) {
			if strings.Contains(line, "level=ERROR") || strings.Contains(line, "panic") {
				t.Errorf("feedweir logged: %s", line)
			}
		}
	})
	await(t, "feedweir listens", func() bool { return strings.Contains(home.log(t), "msg=listening") })
	return w
}

func (w feedweir) call(t *testing.T, method, path, body string) []byte {
	t.Helper()
	reply, err := send(method, w.url+"/api/v1"+path, body, "Authorization", "Bearer "+adminPassword)
	must(t, err)
	return reply
}

// A feed is feedweir's copy of one site's feed.
type feed struct {
	feedweir
	t       *testing.T
	id      string
	address string // for readers
}

// A feedState is what the API says of a feed.
type feedState struct {
	ID       string
	LastPoll time.Time `json:"last_poll"`
	NextPoll time.Time `json:"next_poll"`
	Fetches  []struct {
		At      time.Time
		Outcome string
	}
	Subscription struct{ State, Topic string }
	Subscribers  []struct{ Problem string }
}

func (w feedweir) add(t *testing.T, s *site) *feed {
	t.Helper()
	added := decode[feedState](t, w.call(t, http.MethodPost, "/feeds", fmt.Sprintf(`{"url": %q}`, s.feedURL())))
	f := &feed{w, t, added.ID, w.url + "/feed/" + s.feedURL()}
	if w.webSub {
		f.address = w.url + "/f/" + f.id
	}
	f.awaitPollAfter(time.Time{})
	f.awaitSubscription(s)
	return f
}

func (f *feed) state() feedState {
	return decode[feedState](f.t, f.call(f.t, http.MethodGet, "/feeds/"+f.id, ""))
}

// awaitPollAfter waits until a poll has begun after a time, and none is under way or due.
func (f *feed) awaitPollAfter(after time.Time) (state feedState) {
	await(f.t, "feedweir has polled", func() bool {
		asked := time.Now()
		state = f.state()
		due := !state.NextPoll.IsZero() && state.NextPoll.Before(asked)
		return state.LastPoll.After(after) && len(state.Fetches) > 0 && !state.Fetches[0].At.Before(state.LastPoll) && !due
	})
	return state
}

// poll stands for the next routine poll. Feedweir believes a document that looks
// outdated only when it repeats, which costs time alone, so it gets those polls too.
func (f *feed) poll() {
	state := f.awaitPollAfter(time.Time{})
	for range 8 {
		f.call(f.t, http.MethodPost, "/feeds/"+f.id+"/fetch", "")
		state = f.awaitPollAfter(state.LastPoll)
		if state.Fetches[0].Outcome != "doubted" {
			return
		}
	}
}

// follow lets feedweir learn of a site's last step. A site that pushes is polled
// only if feedweir itself plans that within the hour, or a poor push would go unnoticed.
func (f *feed) follow(s *site) {
	if s.hub != nil {
		s.hub.deliver(f.t, s)
		if state := f.awaitPollAfter(time.Time{}); state.Fetches[0].Outcome != "doubted" && time.Until(state.NextPoll) > time.Hour {
			return
		}
	}
	f.poll()
}

func (f *feed) awaitSubscription(s *site) {
	if s.hub == nil {
		return
	}
	await(f.t, "feedweir has subscribed at the site's hub", func() bool {
		ours := f.state().Subscription
		return ours.State == "active" && ours.Topic == s.feedURL() && s.hub.subscription(s.feedURL()).callback != ""
	})
}
