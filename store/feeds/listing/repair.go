package listing

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds/catalog"
	"feedweir/store/internal/engine"
)

const (
	// maxAstray bounds an audit's memory.
	maxAstray = 50_000
	// A repair takes up to four audits: of places, of the rows that those had, of the counts, and a clean one.
	maxAudits = 10
)

// An audit is what one snapshot shows to be wrong with the listing.
type audit struct {
	// astray has the keys of damaged records, and of rows that their feed's place does not name.
	astray []string
	// off is what the counts lack. It names a damaged folder even if that lacks nothing.
	off     countChanges
	unsound bool
}

// Repair rebuilds what damage has taken from the listing, and has it trusted again. Feeds may change meanwhile.
func Repair(ctx context.Context, d *db.DB) error {
	for range maxAudits {
		found, err := db.View(ctx, d, takeAudit)
		switch {
		case err != nil:
		case len(found.astray) > 0:
			err = db.InBatches(ctx, d, found.astray, db.BatchSize/2, relist)
		case len(found.off.states.Counts)+len(found.off.folders) > 0:
			err = correct(ctx, d, &found.off)
		case found.unsound:
			return d.Update(ctx, trustAgain)
		default:
			return nil
		}
		if err != nil {
			return err
		}
	}
	return errors.New("it is still damaged; the next pass goes on")
}

func takeAudit(r db.Reader) (found audit, _ error) {
	stored, err := sumShards(r)
	if err != nil {
		return found, err
	}
	found.unsound = stored.Unsound
	found.off = newCountChanges()
	for record, err := range r.Scan(engine.Listing, engine.Range{}) {
		if err == nil {
			err = found.examine(r, record)
		}
		if err != nil || len(found.astray) == maxAstray {
			return found, err
		}
	}
	for state, feeds := range stored.Counts {
		found.off.states.Counts[state] -= feeds
	}
	found.off.states.dropZeros()
	return found, found.subtractFolders(r)
}

func (a *audit) examine(r db.Reader, record engine.Record) error {
	sound := db.Intact(record.Value)
	if strings.HasPrefix(record.Key, placeKey) {
		p, _ := places.Decode(r, record)
		a.off.add(p, +1)
	} else if sound && a.unsound { // only the loss of a place leaves rows behind
		p, err := db.OrZero(places.Get(r, placeKey+idIn(record.Key)))
		sound = slices.Contains(p.Rows, record.Key)
		if err != nil {
			return err
		}
	}
	if !sound {
		a.astray = append(a.astray, record.Key)
	}
	return nil
}

func (a *audit) subtractFolders(r db.Reader) error {
	for record, err := range r.Scan(folders.Name(), engine.Range{Prefix: folderKey}) {
		if err != nil {
			return err
		}
		stored, damage := folders.Decode(r, record)
		lack := a.off.folders[record.Key]
		lack.Feeds -= stored.Feeds
		if lack.Feeds == 0 && damage == nil {
			delete(a.off.folders, record.Key)
			continue
		}
		if damage == nil {
			lack.Path = stored.Path
		}
		a.off.folders[record.Key] = lack
	}
	return nil
}

// relist takes the feed of a record out of the listing, and puts it in afresh.
func relist(t *db.Tx, key string) error {
	id, isPlace := strings.CutPrefix(key, placeKey)
	if !isPlace {
		id = idIn(key)
	}
	feed, err := db.OrNil(catalog.Lock(t, id))
	if err != nil {
		return err
	}
	return errors.Join(move(t, id, facts{}), rows.Delete(t, key), move(t, id, factsOf(feed)))
}

// correct adds to the counts, rather than set them, so what changed since the audit stands.
func correct(ctx context.Context, d *db.DB, off *countChanges) error {
	for key := range off.folders {
		if err := d.Update(ctx, func(t *db.Tx) error { return off.flushFolder(t, key) }); err != nil {
			return err
		}
	}
	return d.Update(ctx, func(t *db.Tx) error {
		changes := db.BufferOf[countChanges](t)
		*changes = newCountChanges()
		changes.states.add(off.states)
		return nil
	})
}

func trustAgain(t *db.Tx) error {
	for number := range shardCount {
		key := shardKey + strconv.Itoa(number)
		stored, err := db.OrZero(shards.Lock(t, key))
		if err == nil {
			err = shards.Put(t, key, shard{Counts: stored.Counts})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
