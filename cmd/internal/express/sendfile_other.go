//go:build !linux

package express

import (
	"net"
	"os"
)

func sendAtOnce(net.Conn, []byte, *os.File, int) (ofHead, ofFile int) { return 0, 0 }
