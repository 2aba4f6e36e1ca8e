package badgerdb

import "io/fs"

// allocated is the file's size: Badger's files are not sparse on Windows.
func allocated(info fs.FileInfo) int64 { return info.Size() }
