package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
)

// buildVersion names a build that is not a packaged release, by its tag or commit.
var buildVersion = sync.OnceValue(func() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(stampedVersion(info), commitUnderGoRun(), "dev")
})

// stampedVersion returns what go build and go install record of the clone.
func stampedVersion(info *debug.BuildInfo) string {
	if info == nil || info.Main.Version == "(devel)" {
		return ""
	}
	return info.Main.Version
}

// commitUnderGoRun asks git, as go run records nothing. Only such a binary is
// sure to match the clone as it stands: any other may be older.
func commitUnderGoRun() string {
	binary, _ := os.Executable()
	_, source, _, _ := runtime.Caller(0)
	if !strings.Contains(binary, string(filepath.Separator)+"go-build") || !filepath.IsAbs(source) {
		return ""
	}
	commit, _ := exec.Command("git", "-C", filepath.Dir(source), "describe", "--always", "--abbrev=12", "--dirty=+dirty").Output()
	return strings.TrimSpace(string(commit)) // empty without git or a clone
}
