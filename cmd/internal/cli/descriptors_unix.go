//go:build unix

package cli

import "syscall"

// connectionBudget is how many clients may be connected at once. The other
// descriptors are for polls and the store: Badger dies if it cannot open a file.
func connectionBudget() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	descriptors := int(min(limit.Cur, 1<<30))
	return descriptors - min(descriptors*5/8, 8192)
}
