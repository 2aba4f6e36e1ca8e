package rig

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os/exec"
	"syscall"
)

func attributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	return cmd.SysProcAttr
}

// dieWithParent leaves no server behind if the benchmark itself is killed.
func dieWithParent(cmd *exec.Cmd) { attributes(cmd).Pdeathsig = syscall.SIGTERM }

func runAs(cmd *exec.Cmd, uid, gid int) {
	attributes(cmd).Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// allocated counts blocks, as a store's files may be sparse.
func allocated(file fs.FileInfo) int64 { return file.Sys().(*syscall.Stat_t).Blocks * 512 }

// listenOnLoopback accepts connections to every address in 127.0.0.0/8, and from no other interface.
func listenOnLoopback() (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "lo") })
		return errors.Join(controlErr, err)
	}}
	return config.Listen(context.Background(), "tcp4", ":0")
}
