//go:build !linux

package fastpath

import (
	"net"
	"os"
)

func sendAtOnce(net.Conn, []byte, *os.File, int) (ofHeader, ofFile int) { return 0, 0 }
