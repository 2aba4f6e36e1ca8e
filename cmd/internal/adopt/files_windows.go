package adopt

import (
	"io/fs"
	"os"
)

// lockFile only opens the file, as no reader takes a lock on Windows.
func lockFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
}

func copyOwner(*os.File, fs.FileInfo) error { return nil }
