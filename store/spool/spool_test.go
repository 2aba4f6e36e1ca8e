package spool

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestContentIsTheSameInMemoryAndOnDisk(t *testing.T) {
	const content = "0123456789"
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	for inMemory := range len(content) + 2 {
		moves := 0
		b := Buffer{InMemory: inMemory, BeforeDisk: func() error {
			moves++
			return nil
		}}
		for _, part := range []string{content[:3], content[3:7], content[7:]} {
			if _, err := io.WriteString(&b, part); err != nil {
				t.Fatal(err)
			}
		}
		read, err1 := io.ReadAll(b.Reader())
		whole, err2 := b.Bytes()
		if err := errors.Join(err1, err2); err != nil || string(read) != content || string(whole) != content || string(b.Head(4)) != "0123" {
			t.Errorf("%d in memory: %q, %q, %v", inMemory, read, whole, err)
		}
		if (moves == 1) != (inMemory < len(content)) {
			t.Errorf("%d in memory: moved %d times", inMemory, moves)
		}
		b.Close()
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestDiskErrorNamesNoPath(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	_, err := new(Buffer).Write([]byte("x"))
	if !errors.Is(err, ErrDisk) || strings.Contains(err.Error(), "absent") {
		t.Error(err)
	}
}
