package serving

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// Floor is the least that a server can do for the benchmark's requests. It has
// feedweir answer each once, and from then on only writes those bytes again.
// It runs in a process of its own.
type Floor struct {
	Listen   string `arg:""`
	Feedweir string `arg:""`
}

// Run serves until the context ends.
func (f Floor) Run(ctx context.Context) error {
	listener, err := net.Listen("tcp", f.Listen)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	replies := &recording{feedweir: f.Feedweir, replies: map[string][]byte{}}
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer conn.Close()
			// On loopback, one read gives one whole request.
			eachRead(conn.(*net.TCPConn), func(request []byte) error {
				reply, err := replies.to(request)
				if err == nil {
					_, err = conn.Write(reply)
				}
				return err
			})
		}()
	}
}

// A recording has feedweir's replies, by the bytes of their requests up to any requestID.
type recording struct {
	feedweir string
	mu       sync.RWMutex
	replies  map[string][]byte
}

func (r *recording) to(request []byte) ([]byte, error) {
	key, _, _ := bytes.Cut(request, []byte(requestID))
	r.mu.RLock()
	reply := r.replies[string(key)]
	r.mu.RUnlock()
	if reply != nil {
		return reply, nil
	}
	reply, err := r.ask(request)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replies[string(key)] = reply
	return reply, err
}

func (r *recording) ask(request []byte) ([]byte, error) {
	conn, err := net.Dial("tcp", r.feedweir)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	var raw bytes.Buffer
	response, err := http.ReadResponse(bufio.NewReader(io.TeeReader(conn, &raw)), nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return nil, err
	}
	return raw.Bytes(), nil
}
