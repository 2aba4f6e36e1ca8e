package fastpath

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestABodyArrivesWholeHoweverMuchOfItsFileIsSent(t *testing.T) {
	content := make([]byte, 24<<20)
	path := filepath.Join(t.TempDir(), "body") // more than a socket takes
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	offered := make(chan int, 1)
	serve(t, listener, func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.Header.Get("Size"))
		file, _ := os.Open(path)
		defer file.Close()
		if r.URL.Path == "/fast/closed" {
			file.Close()
		}
		w.Header().Set("Content-Length", strconv.Itoa(size))
		sent := w.(*reply).OfferFile(file, size)
		offered <- sent
		_, _ = w.Write(content[sent:size])
	})
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	replies := bufio.NewReader(conn)
	for _, c := range []struct {
		method, path      string
		size, least, most int
	}{
		{"GET", "/fast/small", 1000, 1000, 1000},
		{"GET", "/fast/large", len(content), 1, len(content) - 1},
		{"GET", "/fast/closed", 1000, 0, 0},
		{"HEAD", "/fast/head", 1000, 0, 0},
		{"GET", "/fast/again", 1000, 1000, 1000},
	} {
		fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: a\r\nSize: %d\r\n\r\n", c.method, c.path, c.size)
		if sent := <-offered; sent < c.least || sent > c.most {
			t.Errorf("%s: %d bytes came from the file, want %d to %d", c.path, sent, c.least, c.most)
		}
		response, err := http.ReadResponse(replies, &http.Request{Method: c.method})
		if err != nil {
			t.Fatalf("%s: %v", c.path, err)
		}
		got, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || (c.method == "GET" && !bytes.Equal(got, content[:c.size])) {
			t.Fatalf("%s: got %d bytes that are not the content: %v", c.path, len(got), err)
		}
	}
}
