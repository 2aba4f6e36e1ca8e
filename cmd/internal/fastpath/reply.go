package fastpath

import (
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

// A reply is the fast path's http.ResponseWriter. With a Content-Length, the header
// goes out together with the first Write. Without, the body is gathered first.
type reply struct {
	conn   *conn
	header http.Header

	headOnly, last bool
	status         int
	sent           bool // the header
	owed           int  // bytes of the body
	gathered       []byte
	err            error
	repeat         repeat // if the handler allows one

	// Reused from reply to reply.
	rendered   []byte
	parts      [2][]byte
	vector     net.Buffers
	date       []byte
	dateSecond int64
}

func (r *reply) begin(c *conn, request *http.Request) {
	clear(r.header)
	r.conn = c
	r.headOnly = request.Method == http.MethodHead
	r.last = request.Close || c.server.stopping.Load()
	r.status = 0
	r.sent = false
	r.owed = 0
	r.gathered = nil
	r.err = nil
	r.repeat = repeat{}
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) {
	if r.status == 0 {
		r.status = status
	}
}

// SetWriteDeadline is for http.ResponseController.
func (r *reply) SetWriteDeadline(deadline time.Time) error {
	r.conn.armed = time.Time{}
	return r.conn.net.SetWriteDeadline(deadline)
}

func (r *reply) hasBody() bool {
	return r.status != http.StatusNotModified && r.status != http.StatusNoContent
}

func (r *reply) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	switch {
	case !r.hasBody():
		return 0, http.ErrBodyNotAllowed
	case len(r.header["Content-Length"]) == 0 && !r.sent:
		r.gathered = append(r.gathered, p...)
	default:
		r.send(p)
	}
	if r.err != nil {
		return 0, r.err
	}
	return len(p), nil
}

// finish sends what is unsent, and reports whether the connection may be used again.
func (r *reply) finish() bool {
	r.WriteHeader(http.StatusOK)
	if !r.sent {
		if r.hasBody() && len(r.header["Content-Length"]) == 0 {
			r.header["Content-Length"] = []string{strconv.Itoa(len(r.gathered))}
		}
		r.send(r.gathered)
	}
	if r.conn.armed.IsZero() && r.err == nil {
		r.err = r.conn.arm(time.Now())
	}
	return r.err == nil && r.owed == 0 && !r.last
}

// start returns the header, for the caller to send.
func (r *reply) start() []byte {
	now := time.Now()
	r.sent = true
	r.err = r.conn.arm(now)
	if r.err == nil && r.hasBody() && !r.headOnly {
		r.owed, r.err = strconv.Atoi(r.header["Content-Length"][0])
	}
	return r.render(now)
}

// OfferFile begins the body with as much of a file as the client takes at once,
// without a copy, and returns how much that was. The caller writes the rest.
func (r *reply) OfferFile(file *os.File, size int) int {
	r.WriteHeader(http.StatusOK)
	if r.sent || r.headOnly || !r.hasBody() || len(r.header["Content-Length"]) == 0 {
		return 0
	}
	header := r.start()
	if r.err != nil {
		return 0
	}
	ofHeader, ofFile := sendAtOnce(r.conn.net, header, file, min(size, r.owed))
	r.owed -= ofFile
	if ofHeader < len(header) {
		r.vector = append(r.parts[:0], header[ofHeader:])
		r.err = r.flush()
	}
	return ofFile
}

func (r *reply) send(body []byte) {
	if r.headOnly {
		body = nil
	}
	r.vector = r.parts[:0]
	if !r.sent && r.err == nil {
		r.vector = append(r.vector, r.start())
	}
	r.owed -= len(body)
	if r.owed < 0 && r.err == nil {
		r.err = http.ErrContentLength
	}
	if len(body) > 0 {
		r.vector = append(r.vector, body)
	}
	if r.err == nil {
		r.err = r.flush()
	}
	clear(r.parts[:]) // the pool must not keep a body alive
}

func (r *reply) flush() (err error) {
	if len(r.vector) == 1 {
		var n int
		n, err = r.conn.net.Write(r.vector[0])
		r.vector[0] = r.vector[0][n:]
	} else {
		_, err = r.vector.WriteTo(r.conn.net)
	}
	if err != nil {
		r.conn.armed = time.Time{}
		_, err = persist(r.conn.net, &r.vector, r.conn.server.Main.WriteTimeout, err)
	}
	return err
}

func (r *reply) render(now time.Time) []byte {
	if now.Unix() != r.dateSecond {
		r.date = now.UTC().AppendFormat(r.date[:0], http.TimeFormat)
		r.dateSecond = now.Unix()
	}
	h := strconv.AppendInt(append(r.rendered[:0], "HTTP/1.1 "...), int64(r.status), 10)
	h = append(append(h, ' '), http.StatusText(r.status)...)
	h = append(append(h, "\r\nDate: "...), r.date...)
	for name, values := range r.header {
		for _, value := range values {
			if strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0 {
				value = strings.NewReplacer("\n", " ", "\r", " ").Replace(value)
			}
			h = append(append(append(append(h, "\r\n"...), name...), ": "...), value...)
		}
	}
	if r.last {
		h = append(h, "\r\nConnection: close"...)
	}
	h = append(h, "\r\n\r\n"...)
	r.rendered = h
	return h
}
