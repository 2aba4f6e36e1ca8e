//go:build !linux

package rig

import (
	"errors"
	"io/fs"
	"net"
	"os/exec"
)

// These let the module build everywhere. Every benchmark starts by listening, and stops there.

func listenOnLoopback() (net.Listener, error) { return nil, errors.New("the benchmarks need Linux") }
func dieWithParent(*exec.Cmd)                 {}
func runAs(*exec.Cmd, int, int)               {}
func allocated(file fs.FileInfo) int64        { return file.Size() }
