package serving

import (
	"context"
	"net/http"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/world"
)

// A form is a way to ask feedweir for a feed.
type form int

const (
	byURL form = iota
	byID
	withKey
	forms
)

// spellings has a feed's path in each form, by its path byURL.
type spellings map[string][forms]string

// of gives the path as it is for a cache that is not feedweir.
func (s spellings) of(path string, f form) string {
	if all, known := s[path]; known {
		return all[f]
	}
	return path
}

// learn asks a feedweir for its other addresses of some feeds.
func (s spellings) learn(ctx context.Context, cluster *rig.Cluster, paths []string) error {
	key, err := world.NewOperator(cluster).ReaderKey(ctx)
	if err != nil {
		return err
	}
	node := cluster.Nodes[0]
	for _, path := range paths {
		reply, err := node.Get(ctx, node.URL(path), http.StatusOK)
		if err != nil {
			return err
		}
		s[path] = [forms]string{byURL: path, byID: reply.Link("canonical"), withKey: "/k/" + key + path}
	}
	return nil
}
