package stress

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// ask opens a connection that lasts as long as the trial, and sends a request on it.
func (t *trial) ask(path string) (*net.TCPConn, error) {
	conn, err := net.Dial("tcp", t.node.Address)
	if err != nil {
		return nil, err
	}
	t.rig.Defer(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, t.node.Address)
	return conn.(*net.TCPConn), err
}

// awaitOK reads the start of a reply, which must be a 200.
func awaitOK(conn net.Conn) error {
	const want = "HTTP/1.1 200"
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) == want {
		return err
	}
	return fmt.Errorf("a reply began with %q", got)
}

func (t *trial) idleConnections(ctx context.Context) error {
	return rig.Each(ctx, t.IdleConnections, 8, func(int) error {
		conn, err := t.ask("/healthz")
		if err != nil {
			return err
		}
		return awaitOK(conn)
	})
}

// stalledPublishers has readers wait for feeds of which half never answer, and half stop in mid-document.
func (t *trial) stalledPublishers(ctx context.Context) error {
	start := t.library.Podcast(0, 1<<20).Document(50)
	site, err := t.rig.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/1" {
			_, _ = w.Write(start[:len(start)-100]) // the daemon may have given up
		}
		<-r.Context().Done()
	}))
	if err != nil {
		return err
	}
	return rig.Each(ctx, t.Stalled, 1, func(n int) error {
		rig.Sleep(ctx, time.Millisecond)
		_, err := t.ask(fmt.Sprintf("/feed/http://%s/%d", site.Address(healthyFeeds+n), n%2))
		return err
	})
}

func (t *trial) hugeDocuments(ctx context.Context) error {
	publisher, err := world.Publish(t.rig, world.Plan{Feeds: t.Huge, Hosts: t.Huge, Shape: func(n int) synth.Feed {
		return t.library.Podcast(n, t.HugeSize<<20)
	}})
	if err != nil {
		return err
	}
	t.hugePaths = make([]string, t.Huge)
	return rig.Each(ctx, t.Huge, t.Huge, func(n int) error {
		// The last in line may be told to try again.
		return rig.Eventually(ctx, 5*time.Minute, func() (err error) {
			t.hugePaths[n], err = t.node.Enrol(ctx, publisher.URL(n))
			return err
		})
	})
}

// slowReaders take the huge documents uncompressed, at 4 KiB a second.
func (t *trial) slowReaders(ctx context.Context) error {
	var mu sync.Mutex
	var conns []net.Conn
	err := rig.Each(ctx, t.SlowReaders, 4, func(n int) error {
		conn, err := t.ask(t.hugePaths[n%t.Huge])
		if err == nil {
			err = conn.SetReadBuffer(16 << 10)
		}
		if err != nil {
			return err
		}
		mu.Lock()
		conns = append(conns, conn)
		mu.Unlock()
		return awaitOK(conn)
	})
	for _, conn := range conns {
		go func() {
			for sip := make([]byte, 4<<10); rig.Sleep(ctx, time.Second); {
				if _, err := conn.Read(sip); err != nil {
					return
				}
			}
		}()
	}
	return err
}
