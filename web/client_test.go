package web

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGeneratedTypeScriptClientReadsAnEntry(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the TypeScript compiler")
	}
	modules, err := filepath.Abs("testdata/client/node_modules")
	if err == nil {
		_, err = os.Stat(modules)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("run npm ci in testdata/client first")
	}
	r := newRig(t, rigOptions{})
	r.must(err)
	id := r.add("https://blog.example/feed")
	r.arrive(id, "first", "second")
	server := httptest.NewServer(r)
	defer server.Close()

	dir := t.TempDir()
	r.must(os.Symlink(modules, filepath.Join(dir, "node_modules")))
	for _, name := range []string{"client.ts", "package.json"} {
		text, err := os.ReadFile(filepath.Join("testdata/client", name))
		r.must(err)
		r.must(os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	document := r.api(http.MethodGet, "/openapi.json", "").want(http.StatusOK)
	r.must(os.WriteFile(filepath.Join(dir, "openapi.json"), document.Body.Bytes(), 0o600))
	node := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "node", args...)
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args[0], err, output)
		}
		return string(output)
	}
	node("node_modules/.bin/openapi-typescript", "openapi.json", "--output", "schema.ts")
	node("node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "client.ts")
	got := node("client.js", server.URL, password, id)
	if !strings.HasPrefix(got, "forever\n") || !strings.Contains(got, "entry.new second second\n") {
		t.Errorf("the client printed:\n%s", got)
	}
}
