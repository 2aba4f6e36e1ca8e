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
}

func startFeedweir(ctx context.Context, r *rig.Rig, name, binary string, flags []string) (*contender, error) {
	d, err := r.Daemon()
	if err != nil {
		return nil, err
	}
	d.Binary = binary
	d.Extra = flags
	err = d.Start(ctx)
	return &contender{name: name, address: d.Address, process: d.Process}, err
}

// A peer says how to run a server that listens on one address and caches another.
type peer struct {
	name      string
	reference bool
	command   func(r *rig.Rig, listen, origin string) (*exec.Cmd, error)
}

func peers() map[string]peer {
	return map[string]peer{
		"nginx":   {"nginx", true, nginxCommand},
		"varnish": {"Varnish", true, varnishCommand},
		"bare":    {"bare net/http", false, bareCommand},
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
	return &contender{name: p.name, address: address, process: process, reference: p.reference}, process.AwaitPort(ctx, address)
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

func bareCommand(_ *rig.Rig, listen, origin string) (*exec.Cmd, error) {
	self, err := os.Executable()
	return exec.Command(self, "bare", listen, origin), err
}
