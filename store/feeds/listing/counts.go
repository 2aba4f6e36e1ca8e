package listing

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/internal/engine"
)

const (
	// The counts by state are the sums of some shards, so that polls that end together seldom wait for each other.
	shards     = db.Table[shard](engine.Meta)
	shardKey   = "states/"
	shardCount = 16

	// folders is keyed by folderKey and a digest, as a path may be longer than a key.
	folders   = db.Table[Folder](engine.Meta)
	folderKey = "folder/"
)

type shard struct {
	Counts map[feeds.State]int `cbor:"counts"` // each may be negative
	// Unsound says that a record was found damaged, so the sums cannot be trusted until Repair has run.
	Unsound bool `cbor:"unsound,omitempty"`
}

// A Folder counts the feeds in it and under it.
type Folder struct {
	Path  []string `cbor:"path"`
	Feeds int      `cbor:"feeds"`
}

// countChanges is what a transaction adds to the counts.
type countChanges struct {
	states  shard
	folders map[string]Folder // by key
}

func newCountChanges() countChanges {
	return countChanges{shard{Counts: map[feeds.State]int{}}, map[string]Folder{}}
}

func (c *countChanges) add(p place, feedCount int) {
	if c.folders == nil {
		*c = newCountChanges()
	}
	if p.State != "" {
		c.states.Counts[p.State] += feedCount
	}
	within := map[string][]string{}
	for _, path := range p.Folders {
		for depth := range path {
			within[folderKey+feeds.Digest(strings.Join(path[:depth+1], "\x00"))] = path[:depth+1]
		}
	}
	for key, path := range within {
		c.folders[key] = Folder{path, c.folders[key].Feeds + feedCount}
	}
}

// Flush writes the counts, in the order of their locks.
func (c *countChanges) Flush(t *db.Tx) error {
	for _, key := range slices.Sorted(maps.Keys(c.folders)) {
		if c.folders[key].Feeds == 0 {
			continue
		}
		if err := c.flushFolder(t, key); err != nil {
			return err
		}
	}
	c.states.dropZeros()
	if len(c.states.Counts) == 0 && !c.states.Unsound {
		return nil
	}
	key := shardKey + strconv.Itoa(rand.N(shardCount))
	stored, err := shards.Lock(t, key)
	if err != nil && !db.Missing(err) {
		return err
	}
	c.states.add(stored)
	c.states.Unsound = c.states.Unsound || errors.Is(err, db.ErrDamaged)
	return shards.Put(t, key, c.states)
}

func (c *countChanges) flushFolder(t *db.Tx, key string) error {
	change := c.folders[key]
	stored, err := folders.Lock(t, key)
	if err != nil && !db.Missing(err) {
		return err
	}
	c.states.Unsound = c.states.Unsound || errors.Is(err, db.ErrDamaged)
	change.Feeds += stored.Feeds
	if change.Feeds <= 0 {
		return folders.Delete(t, key)
	}
	return folders.Put(t, key, change)
}

func (s *shard) add(other shard) {
	for state, n := range other.Counts {
		s.Counts[state] += n
	}
	s.Unsound = s.Unsound || other.Unsound
}

func (s *shard) dropZeros() {
	maps.DeleteFunc(s.Counts, func(_ feeds.State, n int) bool { return n == 0 })
}

// sumShards takes a damaged shard for an empty and unsound one, as a writer does.
func sumShards(r db.Reader) (shard, error) {
	sum := shard{Counts: map[feeds.State]int{}}
	records, err := db.Records(r, shards.Name(), engine.Range{Prefix: shardKey})
	for _, record := range records {
		part, damage := shards.Decode(r, record)
		part.Unsound = part.Unsound || damage != nil
		sum.add(part)
	}
	return sum, err
}
