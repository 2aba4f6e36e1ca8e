package fastpath

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleConnectionsMakeRoomAndBusyOnesDoNot(t *testing.T) {
	for _, path := range []string{"/fast", "/main"} {
		synctest.Test(t, func(t *testing.T) {
			listener := pipeListener{conns: make(chan net.Conn, 4)}
			release := make(chan struct{})
			s := serveUpTo(t, 2, listener, func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.RawQuery == "slow" {
					<-release
				}
			})
			ask := func(query string) <-chan error {
				client, server := net.Pipe()
				listener.conns <- server
				answered := make(chan error, 1)
				go func() {
					fmt.Fprint(client, get(path+"?"+query))
					response, err := http.ReadResponse(bufio.NewReader(client), nil)
					answered <- err
					if err == nil {
						response.Body.Close()
						_, _ = io.Copy(io.Discard, client) // it idles until it is closed
					}
				}()
				time.Sleep(2 * grace)
				return answered
			}
			first := ask("slow")
			idle := ask("")
			second := ask("slow")
			last := ask("")
			if len(idle) != 1 || len(last) != 0 || s.conns.size() != 2 {
				t.Errorf("%s: with two busy, %d are open and %d more were answered", path, s.conns.size(), len(last))
			}
			close(release)
			for i, answered := range []<-chan error{first, idle, second, last} {
				if err := <-answered; err != nil {
					t.Errorf("%s: client %d: %v", path, i, err)
				}
			}
		})
	}
}
