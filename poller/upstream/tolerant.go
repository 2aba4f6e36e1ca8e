package upstream

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// tolerate makes a transport take what curl takes and net/http does not. It is
// used only after the usual one failed, so these are the last choice:
//   - TLS 1.2 with RSA key exchange, and no post-quantum key, whose size breaks old servers.
//     Certificates are checked as ever.
//   - Headers that break the grammar. A connection carries one request, so a
//     wrong guess at where its answer ends can spoil no other.
func tolerate(transport *http.Transport) {
	config := transport.TLSClientConfig
	dial := transport.DialContext
	config.CurvePreferences = []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		if !strings.Contains(suite.Name, "RC4") && !strings.Contains(suite.Name, "3DES") {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
		}
	}
	transport.DisableKeepAlives = true
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &repairingConn{Conn: conn}, nil
	}
	transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		named := config.Clone()
		named.ServerName, _, _ = net.SplitHostPort(address) // it was just dialled
		secured := tls.Client(conn, named)
		ctx, cancel := context.WithTimeout(ctx, transport.TLSHandshakeTimeout)
		defer cancel()
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return &repairingConn{Conn: secured}, nil
	}
}

// A repairingConn rewrites the head of the one answer that it carries.
type repairingConn struct {
	net.Conn
	answer io.Reader // nil until the head was read
}

func (c *repairingConn) Read(p []byte) (int, error) {
	if c.answer == nil {
		rest := bufio.NewReader(io.LimitReader(c.Conn, maxHeaderBytes))
		head, err := repairHead(rest)
		if head == "" {
			return 0, err
		}
		buffered, _ := rest.Peek(rest.Buffered())
		c.answer = io.MultiReader(strings.NewReader(head+string(buffered)), c.Conn)
	}
	return c.answer.Read(p)
}

var (
	statusLine    = regexp.MustCompile(`(?i)^\W*HTTP/\d(?:\.\d)?\s+(\d{3})`)
	contentLength = regexp.MustCompile(`^\d{1,18}$`)
)

// repairHead reads an answer's head, and returns it with only what net/http accepts.
// What does not begin like HTTP is returned as it is, to be refused.
func repairHead(source *bufio.Reader) (string, error) {
	var head strings.Builder
	var interim, chunked bool
	lengths := map[string]bool{}
	for {
		raw, err := source.ReadString('\n')
		line := strings.TrimRight(raw, "\r\n")
		name, value, named := strings.Cut(line, ":")
		name = http.CanonicalHeaderKey(strings.TrimRight(name, " \t"))
		value = strings.TrimSpace(value)
		switch status := statusLine.FindStringSubmatch(line); {
		case err != nil:
			return head.String() + raw, err
		case head.Len() == 0 && status != nil:
			head.WriteString("HTTP/1.1 " + status[1] + "\r\n")
			interim = status[1][0] == '1'
		case head.Len() == 0 && line != "":
			return raw, nil
		case line == "" && (head.Len() == 0 || interim):
			head.Reset()
		case line == "":
			return head.String() + framing(chunked, lengths) + "\r\n", nil
		case name == "Transfer-Encoding":
			chunked = chunked || strings.Contains(strings.ToLower(value), "chunked")
		case name == "Content-Length":
			lengths[value] = true
		case named && name != "Trailer" && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value):
			head.WriteString(name + ": " + value + "\r\n")
		}
	}
}

// framing says where the body ends. With no header, that is where the connection does.
func framing(chunked bool, lengths map[string]bool) string {
	if chunked {
		return "Transfer-Encoding: chunked\r\n"
	}
	for length := range lengths {
		if len(lengths) == 1 && contentLength.MatchString(length) {
			return "Content-Length: " + length + "\r\n"
		}
	}
	return ""
}
