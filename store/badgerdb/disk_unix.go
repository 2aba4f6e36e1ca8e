//go:build unix

package badgerdb

import (
	"io/fs"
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
