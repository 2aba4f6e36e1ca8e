package proxy

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func memoryFile(content []byte) (*os.File, error) {
	const name = "feedweir-body"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), name)
	if _, err := file.Write(content); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
