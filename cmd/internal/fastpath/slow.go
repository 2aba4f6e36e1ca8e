package fastpath

import (
	"errors"
	"net"
	"os"
	"time"
)

// leastProgress is what a client must take in each half of the write timeout.
const leastProgress = 4 << 10

// persist goes on with a write that failed with err, if that was a timeout, for
// as long as the client keeps reading.
//
// A timeout does not show that it has stalled. The kernel wakes a writer only
// once a third of the socket's buffer is free, and of 4 MB at 8 KB/s that takes
// three minutes. But a new write takes whatever room there is, and so shows progress.
func persist(c net.Conn, rest *net.Buffers, timeout time.Duration, err error) (written int64, _ error) {
	for n := int64(leastProgress); n >= leastProgress && errors.Is(err, os.ErrDeadlineExceeded); written += n {
		if err := c.SetWriteDeadline(time.Now().Add(timeout / 2)); err != nil {
			return written, err
		}
		n, err = rest.WriteTo(c)
	}
	return written, err
}
