//go:build !linux

package fastpath

func (c *conn) receive() { c.receivePlainly() }
