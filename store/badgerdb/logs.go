package badgerdb

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// On opening, Badger cuts each memtable's log, and the newest value log, at the
// first entry that fails its checksum. After a kill that is only a write which
// was never acknowledged. After a flipped bit it is everything from there on,
// and Badger says nothing. So we look first.
//
// A log is a header, and then entries up to zeros or the file's end. An entry is
// two bytes of flags, three varints (the sizes of its key and value, and an
// expiry), the key, the value, and a CRC-32C of all that.
const (
	logHeader    = 20
	maxEntryHead = 2 + 3*binary.MaxVarintLen64
	// A run of zeros this long is a log's end, and not a lost sector.
	endingZeros = 64 << 10
)

// logsToCut lists the logs that opening may cut, each kind oldest first.
func logsToCut(dir string) (memtables, valueLogs []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); filepath.Ext(name) {
		case ".mem":
			memtables = append(memtables, name)
		case ".vlog":
			valueLogs = append(valueLogs, name)
		}
	}
	// Their numbers may outgrow the zeros that pad them.
	byNumber := func(a, b string) int {
		if len(a) != len(b) {
			return len(a) - len(b)
		}
		return strings.Compare(a, b)
	}
	slices.SortFunc(memtables, byNumber)
	slices.SortFunc(valueLogs, byNumber)
	return memtables, valueLogs[max(0, len(valueLogs)-1):], err
}

// logBreaks reports whether something other than zeros follows a log's sound entries.
func logBreaks(path string) (bool, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer file.Close()
	rest := make([]byte, endingZeros)
	n, err := file.ReadAt(rest, soundLength(file))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return slices.ContainsFunc(rest[:n], func(b byte) bool { return b != 0 }), err
}

// soundLength returns where a log's first entry starts that is not sound.
func soundLength(log io.Reader) int64 {
	in := bufio.NewReaderSize(log, 64<<10)
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, _ = in.Discard(logHeader) // a shorter file has no entries
	buffer := make([]byte, 32<<10)
	for length := int64(logHeader); ; {
		head, _ := in.Peek(maxEntryHead)
		size, ok := entrySize(head)
		sum.Reset()
		if !ok {
			return length
		}
		var stored uint32
		_, err := io.CopyBuffer(sum, io.LimitReader(in, size), buffer)
		if err != nil || binary.Read(in, binary.BigEndian, &stored) != nil || stored != sum.Sum32() {
			return length
		}
		length += size + crc32.Size
	}
}

// entrySize returns the size of the entry that starts with head, less its checksum.
func entrySize(head []byte) (size int64, ok bool) {
	var numbers [3]uint64
	at := 2
	for i := range numbers {
		number, n := binary.Uvarint(head[min(at, len(head)):])
		if n <= 0 || number > 2*chunkSize {
			return 0, false
		}
		numbers[i] = number
		at += n
	}
	return int64(at) + int64(numbers[0]+numbers[1]), numbers[0] > 0
}
