package postgrestest

import (
	"errors"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// handOver gives a folder to the user that the server will run as, which must
// not be root. The server stops by itself if the tests are killed.
func handOver(dir string) (*syscall.SysProcAttr, error) {
	owner := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return owner, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, err1 := strconv.Atoi(nobody.Uid)
	gid, err2 := strconv.Atoi(nobody.Gid)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	owner.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return owner, os.Chown(dir, uid, gid)
}
