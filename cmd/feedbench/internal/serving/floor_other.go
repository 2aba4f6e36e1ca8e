//go:build !linux

package serving

import "net"

// eachRead lets the module build everywhere. The benchmarks need Linux.
func eachRead(*net.TCPConn, func([]byte) error) {}
