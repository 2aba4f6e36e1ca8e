package rig

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
)

// A Site is one handler that answers on many loopback addresses, each a host of its own to a client.
type Site struct{ port int }

// Serve starts a site.
func (r *Rig) Serve(handler http.Handler) (Site, error) {
	listener, err := listenOnLoopback()
	if err != nil {
		return Site{}, err
	}
	server := &http.Server{Handler: handler, IdleTimeout: 5 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends with the rig
	r.Defer(func() { server.Close() })
	return Site{listener.Addr().(*net.TCPAddr).Port}, nil
}

// Address returns HOST:PORT for the site's nth host.
func (s Site) Address(host int) string {
	return fmt.Sprintf("127.%d.%d.%d:%d", 1+host/250/250, host/250%250, 1+host%250, s.port)
}

// A Client makes requests, and leaves their headers and bodies as they are.
type Client struct{ transport *http.Transport }

// Client returns a client that keeps its connections.
func (r *Rig) Client() Client {
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 256, ResponseHeaderTimeout: 2 * time.Minute}
	r.Defer(transport.CloseIdleConnections)
	return Client{transport}
}

// A Reply is a whole response.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do sends a request, with a header given as names and values in turn.
func (c Client) Do(ctx context.Context, method, url string, body []byte, header ...string) (Reply, error) {
	response, err := c.Open(ctx, method, url, body, header...)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	content := bytes.NewBuffer(make([]byte, 0, max(response.ContentLength, 0)+bytes.MinRead))
	_, err = io.Copy(content, response.Body)
	return Reply{response.StatusCode, response.Header, content.Bytes()}, err
}

// Open is Do, but leaves the body to be read and closed.
func (c Client) Open(ctx context.Context, method, url string, body []byte, header ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(header); i += 2 {
		request.Header.Add(header[i], header[i+1])
	}
	return c.transport.RoundTrip(request)
}

// Get is Do, but any other status than the wanted one is an error.
func (c Client) Get(ctx context.Context, url string, want int, header ...string) (Reply, error) {
	reply, err := c.Do(ctx, http.MethodGet, url, nil, header...)
	if err == nil && reply.Status != want {
		err = fmt.Errorf("GET %s gave %d, not %d: %.200s", url, reply.Status, want, reply.Body)
	}
	return reply, err
}

// Link returns the path that the Link header gives for a relation, or "".
func (r Reply) Link(relation string) string {
	before, _, found := strings.Cut(r.Header.Get("Link"), `>; rel="`+relation+`"`)
	target, err := url.Parse(before[strings.LastIndexByte(before, '<')+1:])
	if !found || err != nil {
		return ""
	}
	return target.Path
}

// Plain returns the body without its gzip coding, if it has one.
func (r Reply) Plain() ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return r.Body, nil
	}
	plain, err := gzip.NewReader(bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	// The stream ends with its size.
	body := bytes.NewBuffer(make([]byte, 0, binary.LittleEndian.Uint32(r.Body[len(r.Body)-4:])+bytes.MinRead))
	_, err = body.ReadFrom(plain)
	return body.Bytes(), err
}
