package adopt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// An editor changes a reader's files, and first copies each one, once in a run.
type editor struct{ copySuffix string }

func newEditor(undo bool, now time.Time) editor {
	verb := "adopt"
	if undo {
		verb = "undo"
	}
	return editor{".before-" + verb + now.Format("-20060102-150405")}
}

// edit replaces a text file in one step, so that a kill leaves the old text or the new.
func (e editor) edit(path string, change func(text string) string) error {
	path, err := filepath.EvalSymlinks(path) // a link into a dotfiles folder stays a link
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	after := change(string(before))
	if after == string(before) {
		return nil
	}
	if !exists(path + e.copySuffix) {
		if err := replaceFile(path+e.copySuffix, string(before), info); err != nil {
			return err
		}
	}
	return replaceFile(path, after, info)
}

// replaceFile writes a file with the mode and owner of another.
func replaceFile(path, text string, like fs.FileInfo) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".feedweir-")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, copyOwner(file, like), file.Chmod(like.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return os.Rename(file.Name(), path)
}

// readText refuses a file whose lines cannot be told apart, rather than find no feeds in it.
func readText(path string) (string, error) {
	content, err := os.ReadFile(path)
	text := string(content)
	if strings.Contains(text, "\x00") || (strings.Contains(text, "\r") && !strings.Contains(text, "\n")) {
		return "", fmt.Errorf("%s is not plain text: save it as UTF-8, with Unix line endings", path)
	}
	return text, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// firstExisting returns the first of some paths that exists, or else the last.
func firstExisting(paths ...string) string {
	for _, path := range paths {
		if exists(path) {
			return path
		}
	}
	return paths[len(paths)-1]
}

// locate returns the absolute path of a reader's main file: from, or the file called
// name if from is a folder, or the usual one if from is empty.
func locate(from, name, usual string) (string, error) {
	path := from
	if info, err := os.Stat(from); err == nil && info.IsDir() {
		path = filepath.Join(from, name)
	} else if from == "" {
		path = usual
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w: say where it is with --from", err)
	}
	return filepath.Abs(path)
}

// inHome returns a path under the home folder, or a relative one if there is none.
func inHome(path string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, path)
}

// noLock is embedded by readers that can be changed while they run.
type noLock struct{}

func (noLock) lock() (unlock func(), err error) { return func() {}, nil }
