// Package loopback finds ports for the programs that tests and benchmarks start.
package loopback

// A Port is a TCP port on 127.0.0.1 that nothing listens on yet.
type Port struct {
	Address string // HOST:PORT
	// Release gives the port back to the system.
	Release func()
}
