//go:build unix

package badgerdb

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

func allocated(info fs.FileInfo) int64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Blocks * 512
	}
	return info.Size()
}

func measureDisk(dir string) disk {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return disk{}
	}
	block := uint64(stat.Bsize)
	return disk{size: int64(stat.Blocks * block), free: max(0, int64(stat.Bavail)) * int64(block)}
}

// lockFolder takes the lock that Badger would, and that earlier releases do. A kill releases it.
func lockFolder(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		return folder, nil
	}
	folder.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, ErrInUse
	}
	return nil, err
}
