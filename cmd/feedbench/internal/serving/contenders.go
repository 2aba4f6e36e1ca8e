package serving

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"text/template"

	"feedweir/cmd/feedbench/internal/rig"
)

//go:embed nginx.conf
var nginxConfig string

// A contender is one server in the race.
type contender struct {
	name    string
	address string
	process *rig.Process
	// reference says that the others' speeds are given as ratios to this one's.
	reference bool
	replies   map[string]fullReply // by path
	cluster   *rig.Cluster         // of a feedweir
	spellings spellings
}

func startFeedweir(ctx context.Context, r *rig.Rig, name, binary string, flags []string) (*contender, error) {
	was := r.Settings
	defer func() { r.Settings = was }()
	r.Binary = binary
	r.DaemonFlags = flags
	cluster, err := r.Cluster(ctx, rig.Badger)
	if err != nil {
		return nil, err
	}
	node := cluster.Nodes[0]
	return &contender{name: name, address: node.Address, process: node.Process, cluster: cluster, spellings: spellings{}}, nil
}

// A peer says how to run a server that listens on one address and caches another.
type peer struct {
	name    string
	command func(r *rig.Rig, listen, origin string) (*exec.Cmd, error)
}

func peers() map[string]peer {
	return map[string]peer{
		"nginx":   {"nginx", nginxCommand},
		"varnish": {"Varnish", varnishCommand},
		"floor":   {"the floor", floorCommand},
	}
}

func (p peer) start(ctx context.Context, r *rig.Rig, origin string) (*contender, error) {
	address, err := r.FreeAddress()
	if err != nil {
		return nil, err
	}
	cmd, err := p.command(r, address, origin)
	if err != nil {
		return nil, fmt.Errorf("%w; --peers can leave it out", err)
	}
	process, err := r.Start(cmd, syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	return &contender{name: p.name, address: address, process: process, reference: true}, process.AwaitPort(ctx, address)
}

func nginxCommand(r *rig.Rig, listen, origin string) (*exec.Cmd, error) {
	program, err := rig.Find("nginx")
	if err != nil {
		return nil, err
	}
	var config bytes.Buffer
	err = template.Must(template.New("").Parse(nginxConfig)).Execute(&config, struct {
		Listen, Origin string
		Root           bool
	}{listen, origin, os.Geteuid() == 0})
	err = errors.Join(err, os.WriteFile(r.Path("nginx.conf"), config.Bytes(), 0o600))
	return exec.Command(program, "-p", r.Path(""), "-c", r.Path("nginx.conf"), "-e", "stderr"), err
}

func varnishCommand(r *rig.Rig, listen, origin string) (*exec.Cmd, error) {
	program, err := rig.Find("varnishd")
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(origin)
	config := fmt.Sprintf("vcl 4.1;\nbackend origin { .host = %q; .port = %q; }\n", host, port)
	return exec.Command(program, "-F", "-j", "none", "-T", "none", "-n", r.Path("varnish"), "-a", listen,
		"-f", r.Path("varnish.vcl"), "-s", "malloc,256m", "-p", "thread_pool_min=100",
		// The nearest thing to having no access log.
		"-p", "vsl_mask=-ReqHeader,-ReqUnset,-RespHeader,-RespUnset,-Timestamp,-VCL_call,-VCL_return",
	), os.WriteFile(r.Path("varnish.vcl"), []byte(config), 0o600)
}

func floorCommand(_ *rig.Rig, listen, feedweir string) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.Command(self, "floor", listen, feedweir), err
}
