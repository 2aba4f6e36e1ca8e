//go:build !linux

package express

func (c *conn) receive() { c.receivePlainly() }
