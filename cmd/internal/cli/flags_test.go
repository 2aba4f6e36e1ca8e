package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"feedweir/proxy"
)

func parseServe(t *testing.T, args ...string) serveCmd {
	t.Helper()
	parser, err := newParser(console{t.Output(), t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := parser.Parse(args); err != nil {
		t.Fatal(err)
	}
	return parser.Model.Target.Interface().(commands).Serve
}

func TestFlagsTakeValuesAsPeopleWriteThem(t *testing.T) {
	t.Setenv("FEEDWEIR_PUBLIC_URL", "https://Feeds.example/weir/")
	t.Setenv("FEEDWEIR_ALLOW_NET", "10.1.2.3/8, 192.168.1.7")
	c := parseServe(t, "--min-interval=90", "--max-interval=1d12h", "--cache-size=1.5 GiB")
	if c.PublicURL != "https://feeds.example/weir" || c.PublicURL.prefix() != "/weir" {
		t.Errorf("public URL %q", c.PublicURL)
	}
	if nets := prefixes(c.AllowNet); len(nets) != 2 || nets[0].String() != "10.0.0.0/8" || nets[1].String() != "192.168.1.7/32" {
		t.Errorf("networks %v", nets)
	}
	if c.MinInterval != duration(90*time.Second) || c.MaxInterval != duration(36*time.Hour) ||
		c.Retention != duration(90*24*time.Hour) || c.CacheSize != 3<<29 {
		t.Errorf("got %+v", c)
	}
}

func TestAccessIsOpenByDefaultOnlyOnLoopback(t *testing.T) {
	for args, want := range map[string]proxy.Access{
		"":                             proxy.AccessLocal,
		"--listen=[::1]:80":            proxy.AccessLocal,
		"--listen=:8080":               proxy.AccessKey,
		"--listen=unix:/run/f.sock":    proxy.AccessKey,
		"--public-url=http://a.b":      proxy.AccessKey,
		"--access=key":                 proxy.AccessKey,
		"--listen=:8080 --access=open": proxy.AccessOpen,
	} {
		if c := parseServe(t, strings.Fields(args)...); c.access() != want {
			t.Errorf("%q gives access %v, want %v", args, c.access(), want)
		}
	}
}

func TestTheManualHasEveryFlagAndNoOther(t *testing.T) {
	parser, err := newParser(console{t.Output(), t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	manual, err := os.ReadFile(filepath.Join("..", "..", "..", "docs", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]bool{}
	for _, match := range regexp.MustCompile("`--(?:no-)?([a-z-]+)").FindAllSubmatch(manual, -1) {
		documented[string(match[1])] = true
	}
	exists := map[string]bool{}
	err = kong.Visit(parser.Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			if exists[flag.Name] = true; !documented[flag.Name] {
				t.Errorf("--%s is not in the manual", flag.Name)
			}
		}
		return next(nil)
	})
	if err != nil {
		t.Fatal(err)
	}
	for name := range documented {
		if !exists[name] {
			t.Errorf("the manual has --%s, which does not exist", name)
		}
	}
}
