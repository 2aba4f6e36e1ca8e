package fastpath

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestASteadyReaderFinishesAndAStalledOneDoesNot(t *testing.T) {
	body := make([]byte, 6<<20)
	for i := range body {
		body[i] = byte(i % 251)
	}
	for _, path := range []string{"/fast", "/other"} {
		for _, c := range []struct {
			perSecond int64
			pause     time.Duration
			finishes  bool
		}{{8 << 10, 0, true}, {40 << 10, 0, true}, {40 << 10, 3 * time.Minute, false}, {10, 0, false}} {
			synctest.Test(t, func(t *testing.T) {
				listener := pipeListener{conns: make(chan net.Conn)}
				serve(t, listener, func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Length", strconv.Itoa(len(body)))
					_, _ = w.Write(body) // the client sees whether it failed
				})
				client, server := net.Pipe()
				defer client.Close()
				listener.conns <- server
				fmt.Fprint(client, get(path))
				response, err := http.ReadResponse(bufio.NewReaderSize(client, 16), nil)
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				var got []byte
				for time.Sleep(c.pause); ; time.Sleep(time.Second) {
					piece, err := io.ReadAll(io.LimitReader(response.Body, c.perSecond))
					got = append(got, piece...)
					if err != nil || len(piece) == 0 {
						break
					}
				}
				if finished := string(got) == string(body); finished != c.finishes {
					t.Errorf("%s, %+v: got %d bytes", path, c, len(got))
				}
			})
		}
	}
}
