package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"feedweir/store/feeds/lists"
	"feedweir/store/work"
	"feedweir/web/internal/opml"
)

// fileCheck is how often the files of lists are looked at.
const fileCheck = 10 * time.Second

// A listFile is a list that is given as a file.
type listFile struct {
	name, path string

	mu sync.Mutex
	// digest is that of the contents, or of the error, that were last stored.
	digest [sha256.Size]byte
	stored time.Time
}

// newListService names each file's list after it, less its extension.
func newListService(s *Service) (*ListService, error) {
	files := map[string]*listFile{}
	for _, path := range s.Config.ListFiles {
		name := norm.NFC.String(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
		if err := lists.CheckName(name); err != nil {
			return nil, fmt.Errorf("--list %s: it is named after its file, and %w", path, err)
		}
		if other := files[name]; other != nil && other.path != path {
			return nil, fmt.Errorf("--list %s: it would have the same name as %s", path, other.path)
		}
		files[name] = &listFile{name: name, path: path}
	}
	return &ListService{s, files}, nil
}

func (s *ListService) watchingFiles() work.Task {
	task := work.Task{Name: "read the files of lists", Do: func(ctx context.Context) (err error) {
		for _, file := range s.files {
			err = errors.Join(err, s.readFile(ctx, file, false))
		}
		return err
	}}
	if len(s.files) > 0 {
		task.Every = fileCheck
	}
	return task
}

// readFile applies a file if it has changed, and else as often as a URL is fetched.
func (s *ListService) readFile(ctx context.Context, file *listFile, evenIfSame bool) error {
	file.mu.Lock()
	defer file.mu.Unlock()
	text, unreadable := readStart(file.path, opml.MaxSize+1)
	digest := sha256.Sum256(fmt.Append(text, unreadable))
	if !evenIfSame && digest == file.digest && time.Since(file.stored) < lists.FetchEvery {
		return nil
	}
	list, _, err := s.store.Lists.Put(ctx, file.name, "")
	switch {
	case err != nil:
	case unreadable != nil:
		err = s.fail(ctx, list, Invalid("%s", unreadable))
	default:
		err = s.apply(ctx, list, text)
	}
	if err == nil {
		file.digest = digest
		file.stored = time.Now()
	}
	return err
}

func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
