package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"feedweir/cmd/internal/loopback"
)

// builtBinary is the real program, built once for all tests.
var builtBinary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "feedweir-test-")
	if err == nil {
		builtBinary = filepath.Join(dir, "feedweir")
		build := exec.Command("go", "build", fmt.Sprint("-race=", underRaceDetector()), "-o", builtBinary, "../feedweir")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, "build feedweir:", err)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// underRaceDetector makes go test -race check the daemon as well as the tests.
func underRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// slow keeps a test that takes many seconds out of go test -short.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out slow tests")
	}
}

// needProgram returns a program's path.
func needProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path = "/usr/sbin/" + name
	}
	needInstalled(t, path)
	return path
}

// needInstalled guards the use of a file that .ci/setup installs. Its absence
// skips the test, but fails it in CI. Under -short the test always skips.
func needInstalled(t *testing.T, path string) {
	t.Helper()
	_, err := os.Stat(path)
	switch name := filepath.Base(path); {
	case testing.Short():
		t.Skipf("-short runs no outside program, and this needs %s", name)
	case err != nil && os.Getenv("CI") != "":
		t.Fatalf("%s is not installed", name)
	case err != nil:
		t.Skipf("%s is not installed", name)
	}
}

// needSample returns the path of sample data, which is kept outside the repository.
func needSample(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", "..", "shared", name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		t.Skipf("the sample data is absent: %v", err)
	}
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// freeAddress returns a loopback address that nothing listens on, and that stays the test's own.
func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := loopback.Reserve()
	must(t, err)
	t.Cleanup(port.Release)
	return port.Address
}

// A node is one feedweir process, which a test may kill and start again.
type node struct {
	t       *testing.T
	address string
	url     string // http:// and the address
	data    string
	binary  string
	// flags come after the harness's own, so they override them.
	flags []string
	env   []string // added to the test's own
	log   syncBuffer
	// mayDie allows a stack trace in the log, as a disk that fills can end the process.
	mayDie bool

	process *os.Process
	exited  chan struct{}
}

// newNode returns a node that is not running yet. It may reach loopback, and has no host gap.
func newNode(t *testing.T, flags ...string) *node {
	t.Helper()
	n := &node{t: t, address: freeAddress(t), data: filepath.Join(t.TempDir(), "data"), binary: builtBinary}
	n.url, n.flags = "http://"+n.address, append([]string{"--allow-net=127.0.0.1/32"}, flags...)
	t.Cleanup(func() {
		n.kill()
		log := n.log.String()
		if strings.Contains(log, "DATA RACE") || (strings.Contains(log, "panic") && !n.mayDie) {
			t.Error("the daemon raced or panicked")
		}
		if t.Failed() {
			t.Logf("log of %s:\n%s", n.address, log[max(0, len(log)-8000):])
		}
	})
	return n
}

func startNode(t *testing.T, flags ...string) *node {
	t.Helper()
	n := newNode(t, flags...)
	n.start()
	return n
}

// quickPolls are flags that have every feed polled four times a second.
func quickPolls(more ...string) []string {
	return append([]string{"--min-interval=250ms", "--max-interval=250ms"}, more...)
}

func (n *node) start() {
	n.t.Helper()
	command := exec.Command(n.binary, append([]string{"--listen", n.address, "--data", n.data, "--host-gap=0", "--log-level=debug"}, n.flags...)...)
	command.Stdout, command.Stderr, command.Env = &n.log, &n.log, append(os.Environ(), n.env...)
	before := n.log.count("msg=listening")
	if err := command.Start(); err != nil {
		n.t.Fatal(err)
	}
	exited := make(chan struct{})
	n.process, n.exited = command.Process, exited
	go func() {
		defer n.log.changes.announce()
		defer close(exited)
		_ = command.Wait() // most runs end by a kill
	}()
	n.log.changes.until(n.t, "the daemon listens", func() bool {
		select {
		case <-exited:
			n.t.Fatal("the daemon exited")
		default:
		}
		return n.log.count("msg=listening") > before
	})
}

// kill is kill -9.
func (n *node) kill() { n.end(syscall.SIGKILL) }

// stop asks the daemon to stop, and waits until it has.
func (n *node) stop() { n.end(syscall.SIGTERM) }

func (n *node) end(signal os.Signal) {
	if n.process != nil {
		_ = n.process.Signal(signal) // it may have exited already
		<-n.exited
		n.process = nil
	}
}

func (n *node) restart() {
	n.t.Helper()
	n.kill()
	n.start()
}

// get reads a path. Header holds names and values in turn.
func (n *node) get(path string, header ...string) reply {
	n.t.Helper()
	return send(n.t, http.MethodGet, n.url+path, "", header...)
}

// read gets a feed by its publisher's URL, and wants a 200.
func (n *node) read(feedURL string) reply {
	n.t.Helper()
	return n.get("/feed/"+feedURL).want(n.t, http.StatusOK)
}

// awaitText reads a path until its body holds a text.
func (n *node) awaitText(path, text string) (r reply) {
	n.t.Helper()
	eventually(n.t, path+" shows "+text, func() bool {
		r = n.get(path)
		return strings.Contains(r.body, text)
	})
	return r
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (r reply) want(t *testing.T, status int) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got status %d, want %d: %.300s", r.status, status, r.body)
	}
	return r
}

// canonical returns the path /f/<id> that a feed's reply links to.
func (r reply) canonical() string {
	_, rest, _ := strings.Cut(r.header.Get("Link"), "/f/")
	id, _, _ := strings.Cut(rest, ">")
	return "/f/" + id
}

// send makes one request, on a connection of its own, and follows no redirect.
func send(t *testing.T, method, url, body string, header ...string) reply {
	t.Helper()
	r, err := trySend(method, url, body, header...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func trySend(method, url, body string, header ...string) (reply, error) {
	return sendOver(&http.Transport{DisableKeepAlives: true, DisableCompression: true}, method, url, body, header...)
}

func sendOver(transport http.RoundTripper, method, url, body string, header ...string) (reply, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	for pair := range slices.Chunk(header, 2) {
		if request.Header.Add(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	client := http.Client{
		Timeout: patience, Transport: transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(content)}, err
}
