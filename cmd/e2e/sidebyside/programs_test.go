package sidebyside

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feedweir/cmd/internal/loopback"
)

// patience only guards against hanging. Nothing here is a measure of speed.
const patience = 3 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// await waits for what another process brings about, and gives no sign of.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, time.Second/4) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}

// need takes the error from looking for something that .ci/setup installs.
func need[T any](t *testing.T, find func(string) (T, error), name string) {
	t.Helper()
	if _, err := find(name); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func reservePort(t *testing.T) (address string) {
	t.Helper()
	port, err := loopback.Reserve()
	must(t, err)
	t.Cleanup(port.Release)
	return port.Address
}

// A home is where one program keeps its files. Its environment names a proxy for
// all but the test's own servers, which refuses each request and fails the test.
type home struct {
	dir      string
	env      []string
	mayStray *atomic.Bool
}

func newHome(t *testing.T) home {
	mayStray := new(atomic.Bool)
	trap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mayStray.Load() {
			t.Errorf("%s tried to reach %s", r.UserAgent(), r.RequestURI)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(trap.Close)
	dir := t.TempDir()
	return home{dir, []string{
		"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "TZ=UTC",
		"http_proxy=" + trap.URL, "https_proxy=" + trap.URL, "no_proxy=127.0.0.1",
	}, mayStray}
}

// amongStrangers only refuses such requests, for feeds that name real sites: Miniflux asks those for icons.
func (h home) amongStrangers() home {
	h.mayStray.Store(true)
	return h
}

func (h home) write(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(h.dir, name), []byte(content), 0o600))
}

func (h home) command(t *testing.T, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = h.dir
	command.Env = h.env
	return command
}

// run runs a program to its end, and returns its output.
func (h home) run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	command, complaints := h.command(t, program, args...), new(bytes.Buffer)
	command.Stderr = complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, output, complaints)
	}
	return output
}

// start runs a program until the test ends or stop is called. It writes to the file "log".
func (h home) start(t *testing.T, program string, args ...string) (stop func()) {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(h.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer log.Close()
	command := h.command(t, program, args...)
	command.Stdout = log
	command.Stderr = log
	must(t, command.Start())
	stop = func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	} // it may have been stopped before
	t.Cleanup(stop)
	return stop
}

func (h home) log(t *testing.T) string {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(h.dir, "log"))
	must(t, err)
	return string(log)
}

var client = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

// send makes a request, and returns the body of a 2xx. Header holds names and values in turn.
func send(method, url, body string, header ...string) ([]byte, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, reply)
	}
	return reply, err
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if len(text) > 0 {
		must(t, json.Unmarshal(text, &value))
	}
	return value
}
