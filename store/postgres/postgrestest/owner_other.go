//go:build !linux

package postgrestest

import "syscall"

// handOver leaves the folder and the server to the user who runs the tests.
func handOver(string) (*syscall.SysProcAttr, error) { return nil, nil }
