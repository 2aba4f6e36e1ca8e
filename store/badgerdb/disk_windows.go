package badgerdb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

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

// lockFolder takes the lock that Badger would, and that earlier releases do. A kill releases it.
func lockFolder(dir string) (*os.File, error) {
	name := filepath.Join(dir, "LOCK")
	path, err := windows.UTF16PtrFromString(name)
	if err != nil {
		return nil, err
	}
	const unshared = 0
	handle, err := windows.CreateFile(path, windows.GENERIC_WRITE, unshared, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrInUse
	} else if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), name), nil
}
