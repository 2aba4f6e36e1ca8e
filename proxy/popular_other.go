//go:build !linux

package proxy

import (
	"errors"
	"os"
)

func memoryFile([]byte) (*os.File, error) { return nil, errors.ErrUnsupported }
