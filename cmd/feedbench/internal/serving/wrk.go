package serving

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/trial"
)

// A workload asks for each of its feeds five times, and that many of the five are conditional.
type workload struct {
	title       string
	paths       []string
	conditional int
	form        form
	// distinct gives each request a header of its own, so that no reply can be repeated.
	distinct bool
}

const requestID = "Request-Id: "

// A fullReply is what a contender answers to an unconditional request.
type fullReply struct {
	etag, lastModified string
	size               int
}

// warm fills a contender's cache, and checks that it gives the statuses and the coding that are being measured.
func (c *contender) warm(ctx context.Context, client rig.Client, paths []string) error {
	if c.cluster != nil {
		if err := c.spellings.learn(ctx, c.cluster, paths); err != nil {
			return err
		}
	}
	c.replies = map[string]fullReply{}
	for _, path := range paths {
		url := "http://" + c.address + path
		reply, err := client.Get(ctx, url, http.StatusOK, "Accept-Encoding", "gzip")
		if err != nil {
			return err
		}
		plain, err := reply.Plain()
		if coding := reply.Header.Get("Content-Encoding"); err != nil || len(plain) == 0 || (coding != "gzip" && len(plain) > 1024) {
			return fmt.Errorf("%s is not a sound gzip body (coding %q, %d bytes)", url, coding, len(plain))
		}
		full := fullReply{reply.Header.Get("ETag"), reply.Header.Get("Last-Modified"), len(reply.Body)}
		_, err = client.Get(ctx, url, http.StatusNotModified,
			"Accept-Encoding", "gzip", "If-None-Match", full.etag, "If-Modified-Since", full.lastModified)
		if err != nil {
			return err
		}
		c.replies[path] = full
	}
	return nil
}

// script returns a wrk script that cycles through prebuilt requests, and the mean size of the bodies that they should get.
func (c *contender) script(load workload, seed uint64) (lua string, meanBody float64) {
	var out strings.Builder
	out.WriteString("local requests = {\n")
	order := rand.New(rand.NewPCG(seed, 1)).Perm(5 * len(load.paths))
	for _, n := range order {
		path := load.paths[n/5]
		request := "GET " + c.spellings.of(path, load.form) + " HTTP/1.1\r\nHost: " + c.address +
			"\r\nUser-Agent: feedbench\r\nAccept: application/rss+xml, application/atom+xml, */*\r\nAccept-Encoding: gzip\r\n"
		if full := c.replies[path]; n%5 < load.conditional {
			request += "If-None-Match: " + full.etag + "\r\nIf-Modified-Since: " + full.lastModified + "\r\n"
		} else {
			meanBody += float64(full.size) / float64(len(order))
		}
		fmt.Fprintf(&out, "%q,\n", request+"\r\n")
	}
	next := "requests[i % #requests + 1]"
	if load.distinct {
		next += fmt.Sprintf(`:sub(1, -3) .. %q .. i .. "-" .. thread .. "\r\n\r\n"`, requestID)
	}
	out.WriteString(`}
local i, threads = 0, 0
function setup(t) threads = threads + 1; t:set("thread", threads) end
function request() i = i + 1; return ` + next + ` end
function done(run, latency)
  local e = run.errors
  print(string.format("result %d %d %d %d %d", run.requests, run.duration, run.bytes, latency:percentile(99),
    e.connect + e.read + e.write + e.status + e.timeout))
end
`)
	return out.String(), meanBody
}

// A lap is one contender's result in one round.
type lap struct {
	rate     float64
	p99, cpu time.Duration
}

// Load warms some paths of a node, and returns a lap that puts them under the mix for one second.
func Load(ctx context.Context, r *rig.Rig, node *rig.Daemon, paths []string) (trial.Lap, error) {
	c := &contender{name: "feedweir", address: node.Address, process: node.Process}
	return func() (trial.Cost, error) {
		result, err := Options{Threads: 2, Connections: 64}.lap(ctx, r, c, workload{paths: paths, conditional: 4}, time.Second)
		return trial.Cost{Time: time.Duration(float64(time.Second) / result.rate), CPU: result.cpu}, err
	}, c.warm(ctx, node.Client, paths)
}

func (o Options) lap(ctx context.Context, r *rig.Rig, c *contender, load workload, length time.Duration) (lap, error) {
	wrk, err := rig.Find("wrk")
	if err != nil {
		return lap{}, err
	}
	script, meanBody := c.script(load, r.Seed)
	if err := os.WriteFile(r.Path("wrk.lua"), []byte(script), 0o600); err != nil {
		return lap{}, err
	}
	before := c.process.CPU()
	output, err := exec.CommandContext(ctx, wrk, "-t", strconv.Itoa(o.Threads), "-c", strconv.Itoa(o.Connections), "--timeout", "10s",
		"-d", strconv.Itoa(max(int(length.Seconds()), 1)), "-s", r.Path("wrk.lua"), "http://"+c.address).CombinedOutput()
	cpu := c.process.CPU() - before
	if err != nil {
		return lap{}, fmt.Errorf("wrk: %w: %s", err, output)
	}
	var requests, micros, size, p99, failures int64
	_, result, _ := strings.Cut(string(output), "result ")
	if _, err := fmt.Sscan(result, &requests, &micros, &size, &p99, &failures); err != nil || requests == 0 || failures > 0 {
		return lap{}, fmt.Errorf("%s failed under load:\n%s", c.name, output)
	}
	// wrk cannot count statuses without slowing down, but the bytes show whether the share of 304s held.
	const mostHeader = 1000
	if mean := float64(size) / float64(requests); requests > 2000 && (mean < 0.75*meanBody || mean > 1.25*meanBody+mostHeader) {
		return lap{}, fmt.Errorf("%s sent %.0f bytes a reply, where the bodies should come to %.0f", c.name, mean, meanBody)
	}
	return lap{float64(requests) / float64(micros) * 1e6, time.Duration(p99) * time.Microsecond, cpu / time.Duration(requests)}, nil
}
