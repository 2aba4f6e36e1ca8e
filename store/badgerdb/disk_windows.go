package badgerdb

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

// allocated is the file's size: Badger's files are not sparse on Windows.
func allocated(info fs.FileInfo) int64 { return info.Size() }

func measureDisk(dir string) disk {
	var free, size uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, &size, nil) != nil {
		return disk{}
	}
	return disk{size: int64(size), free: int64(free)}
}
