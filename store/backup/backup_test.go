package backup

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"feedweir/store/db"
	"feedweir/store/internal/engine"
)

// firstBackupBody is spelt out, because every later release must still read it.
const firstBackupBody = "feedweir backup\n" + "\x00\x01" + "\x00\x01" +
	"\x05" + "\x00\x02" + "\x00\x00\x00\x03" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "feeds" + "id" + "one" +
	"\x05" + "\x00\x01" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x0f\x42\x41" + "hosts" + "h" +
	"\x00" + "\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"

func withChecksum(body string) []byte {
	sum := sha256.Sum256([]byte(body))
	return append([]byte(body), sum[:]...)
}

func TestTheFirstBackupFormatStaysReadable(t *testing.T) {
	var got []db.Write
	summary, err := readBackup(bytes.NewReader(withChecksum(firstBackupBody)), func(w db.Write) error {
		got = append(got, w)
		return nil
	})
	want := []db.Write{
		{Table: engine.Feeds, Record: engine.Record{Key: "id", Value: []byte("one")}},
		{Table: engine.Hosts, Record: engine.Record{Key: "h", Due: time.Unix(1, 1000)}},
	}
	same := func(a, b db.Write) bool {
		// A nil value would delete the record.
		return a.Table == b.Table && a.Key == b.Key && a.Due.Equal(b.Due) &&
			a.Value != nil && bytes.Equal(a.Value, b.Value)
	}
	if err != nil || summary != (Summary{Feeds: 1, Records: 2, Damaged: 2}) || !slices.EqualFunc(got, want, same) {
		t.Errorf("got %+v, %+v, %v", got, summary, err)
	}
}

func TestEveryCutAndEveryFlippedBitOfABackupIsRefused(t *testing.T) {
	whole := withChecksum(firstBackupBody)
	for i := range whole {
		if _, err := Check(bytes.NewReader(whole[:i])); !errors.Is(err, ErrBadBackup) {
			t.Errorf("a cut at byte %d gave %v", i, err)
		}
		for bit := range 8 {
			damaged := slices.Clone(whole)
			damaged[i] ^= 1 << bit
			if _, err := Check(bytes.NewReader(damaged)); err == nil {
				t.Errorf("bit %d of byte %d went unnoticed", bit, i)
			}
		}
	}
}

func TestARefusedBackupNamesTheCause(t *testing.T) {
	edited := func(old, replacement string) []byte {
		return withChecksum(strings.Replace(firstBackupBody, old, replacement, 1))
	}
	for want, backup := range map[string][]byte{
		"not a feedweir backup":    edited("feedweir", "\x1f\x8bedweir"),
		"backup has version 2":     edited("\n\x00\x01", "\n\x00\x02"),
		"format version 999":       edited("\x00\x01\x05", "\x03\xe7\x05"),
		"only a newer release":     edited("feeds", "fiods"),
		"a record is damaged":      edited("hosts", "feeds"), // which takes no due time
		"checksum does not match":  bytes.Replace(withChecksum(firstBackupBody), []byte("one"), []byte("two"), 1),
		"something else follows":   append(withChecksum(firstBackupBody), '\n'),
		"is not whole: it is cut ": nil,
	} {
		if _, err := Check(bytes.NewReader(backup)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzReadBackup wants the check and the load to agree, or a restore would fail halfway.
func FuzzReadBackup(f *testing.F) {
	f.Add(firstBackupBody)
	f.Fuzz(func(t *testing.T, body string) {
		backup := withChecksum(body)
		size := 0
		checked, checkErr := Check(bytes.NewReader(backup))
		loaded, loadErr := readBackup(bytes.NewReader(backup), func(w db.Write) error {
			size += len(w.Table) + len(w.Key) + len(w.Value)
			return nil
		})
		if checked != loaded || (checkErr == nil) != (loadErr == nil) || size > len(backup) {
			t.Errorf("checked %+v, %v; loaded %+v of %d bytes, %v", checked, checkErr, loaded, size, loadErr)
		}
	})
}
