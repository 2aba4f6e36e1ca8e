package e2e

import (
	"debug/elf"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

const repositoryRoot = "../.."

// outputOf runs a program in a folder, and wants it to succeed.
func outputOf(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.Command(program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
	return string(output)
}

func needRepository(t *testing.T) string {
	t.Helper()
	needProgram(t, "git")
	root, err := filepath.Abs(repositoryRoot)
	must(t, err)
	if _, err := os.Stat(filepath.Join(root, ".git")); err != nil {
		t.Skipf("this is not a git repository: %v", err)
	}
	return root
}

// buildDeb runs the release's own configuration, for this machine's target alone.
func buildDeb(t *testing.T) string {
	t.Helper()
	goreleaser, root, dir := needProgram(t, "goreleaser"), needRepository(t), t.TempDir()
	config, err := os.ReadFile(filepath.Join(root, ".goreleaser.yaml"))
	must(t, err)
	config = regexp.MustCompile(`targets: \[.*\]`).ReplaceAllLiteral(config, []byte("targets: [linux_"+runtime.GOARCH+"]"))
	config = regexp.MustCompile(`(?m)^dist: .*`).ReplaceAllLiteral(config, []byte("dist: "+filepath.Join(dir, "dist")))
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), config, 0o600))
	outputOf(t, root, goreleaser, "release", "--snapshot", "--config", filepath.Join(dir, "config.yaml"))
	debs, err := filepath.Glob(filepath.Join(dir, "dist", "*.deb"))
	if len(debs) != 1 {
		t.Fatalf("got the packages %v (%v), want one", debs, err)
	}
	return debs[0]
}

func TestTheDebianPackage(t *testing.T) {
	t.Parallel()
	dpkg, root := needProgram(t, "dpkg-deb"), t.TempDir()
	deb := buildDeb(t)
	outputOf(t, root, dpkg, "--raw-extract", deb, ".")
	binary, unit := filepath.Join(root, "usr/bin/feedweir"), filepath.Join(root, "lib/systemd/system/feedweir.service")

	t.Run("serves from an unrelated folder", func(t *testing.T) { checkInstalled(t, binary) })
	t.Run("is static, and knows its version", func(t *testing.T) {
		file, err := elf.Open(binary)
		must(t, err)
		defer file.Close()
		if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("the binary needs a dynamic loader")
		}
		// Debian writes a prerelease's hyphen as a tilde.
		want := "feedweir " + strings.ReplaceAll(outputOf(t, root, dpkg, "--field", deb, "Version"), "~", "-")
		if got := outputOf(t, root, binary, "version"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	t.Run("has a sound and hardened unit", func(t *testing.T) {
		analyze := needProgram(t, "systemd-analyze")
		text, err := os.ReadFile(unit)
		must(t, err)
		must(t, os.WriteFile(unit, []byte(strings.Replace(string(text), "ExecStart=", "ExecStart="+root, 1)), 0o600))
		if complaints := outputOf(t, root, analyze, "verify", "--man=no", unit); strings.Contains(complaints, "feedweir") {
			t.Error(complaints)
		}
		outputOf(t, root, analyze, "security", "--offline=true", "--threshold=15", unit) // an exposure of 1.5 in 10
	})
	t.Run("keeps its settings private and across upgrades", func(t *testing.T) {
		info, err := os.Stat(filepath.Join(root, "etc/default/feedweir"))
		must(t, err)
		if kept := outputOf(t, root, dpkg, "--info", deb, "conffiles"); info.Mode().Perm() != 0o600 || !strings.Contains(kept, "/etc/default/feedweir") {
			t.Errorf("the mode is %v, and the conffiles are %q", info.Mode(), kept)
		}
	})
	t.Run("names only settings that exist", func(t *testing.T) {
		help := outputOf(t, root, binary, "--help")
		for _, path := range []string{unit, filepath.Join(root, "etc/default/feedweir"), filepath.Join(repositoryRoot, "Containerfile")} {
			text, err := os.ReadFile(path)
			must(t, err)
			for _, name := range regexp.MustCompile(`FEEDWEIR_[A-Z_]+`).FindAllString(string(text), -1) {
				if !strings.Contains(help, "$"+name+")") {
					t.Errorf("%s sets %s, which feedweir does not read", path, name)
				}
			}
		}
	})
	t.Run("has scripts that parse", func(t *testing.T) {
		for _, script := range []string{"postinst", "prerm", "postrm"} {
			outputOf(t, filepath.Join(root, "DEBIAN"), "sh", "-n", script)
		}
	})
}

func TestABinaryInstalledFromACloneNeedsNothingOfTheClone(t *testing.T) {
	t.Parallel()
	root, clone, bin := needRepository(t), t.TempDir(), t.TempDir()
	outputOf(t, clone, "git", "clone", "--depth=1", "file://"+root, ".")
	outputOf(t, clone, "env", "GOBIN="+bin, "go", "install", "./cmd/feedweir")
	must(t, os.RemoveAll(clone))
	checkInstalled(t, filepath.Join(bin, "feedweir"))
}

// checkInstalled runs a binary in an empty folder, and uses a feed and the admin page.
func checkInstalled(t *testing.T, binary string) {
	t.Helper()
	address := freeAddress(t)
	command := exec.Command(binary, "--listen", address, "--allow-net=127.0.0.1", "--admin-password", adminPassword)
	command.Dir = t.TempDir()
	runInBackground(t, command, new(syncBuffer))
	s := site{t: t, url: "http://" + address, from: "127.0.0.1"}
	s.awaitReady()

	document := atomFeed("", 2, 1)
	if got := s.get("/feed/"+newOrigin(t).publish("/feed", document)).want(t, http.StatusOK).body; got != document {
		t.Errorf("got the feed %q", got)
	}
	if page := s.openPage("/admin/feeds", s.logIn()); !strings.Contains(page, "Field notes") {
		t.Errorf("the admin page does not list the feed:\n%s", page)
	}
}
