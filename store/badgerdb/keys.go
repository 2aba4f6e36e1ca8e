package badgerdb

import (
	"encoding/binary"

	"feedweir/store/internal/engine"
)

// The layout of Badger's keys and values:
//
//	format                           the format version, in decimal
//	identity                         a random text, made with the folder
//	commits                          how many there have been, as a varint
//	r <table> 0 <key>                <due, if the table is timed> <first chunk>
//	c <table> 0 <key> <number>       a later chunk; the record's user meta counts them
//	d <table> 0 <due> <key>          nothing; this is the index of due times
//
// A due time is eight big-endian bytes of Unix microseconds, zero for none.
const (
	formatKey   = "format"
	identityKey = "identity"
	commitsKey  = "commits"
	dueSize     = 8
	// chunkSize splits values, as none may be larger than a value log file.
	chunkSize = 8 << 20
)

func tableKey(kind byte, table engine.Table, rest int) []byte {
	key := append(make([]byte, 0, len(table)+2+rest), kind)
	return append(append(key, table...), 0)
}

func recordKey(table engine.Table, key string) []byte {
	return append(tableKey('r', table, len(key)), key...)
}

func chunkKey(table engine.Table, key string, number byte) []byte {
	return append(append(tableKey('c', table, len(key)+1), key...), number)
}

func dueKey(table engine.Table, due uint64, key string) []byte {
	return append(binary.BigEndian.AppendUint64(tableKey('d', table, dueSize+len(key)), due), key...)
}

// splitDue takes the due time off a record's value. One that Badger lost is too short to have any.
func splitDue(table engine.Table, value []byte) (due uint64, rest []byte) {
	if !table.Timed() || len(value) < dueSize {
		return 0, value
	}
	return binary.BigEndian.Uint64(value), value[dueSize:]
}
