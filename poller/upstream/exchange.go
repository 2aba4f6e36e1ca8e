package upstream

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"feedweir/store/feeds"
)

const (
	// An unwanted body is read this far, and this long, to keep its connection.
	drainBytes = 32 << 10
	drainTime  = 50 * time.Millisecond
	// errorBodyStall is the longest silence within the body of an error.
	errorBodyStall = time.Second
)

// An exchange watches one request and its response: it ends them when they
// stall or pass their deadline, and keeps net/http from repeating the request.
type exchange struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	stall    atomic.Int64 // a time.Duration
	deadline time.Time
	watchdog *time.Timer
	// redirected says that the request comes straight after another of its fetch.
	redirected bool

	body      io.ReadCloser // the response's
	bodyBytes int64

	mu     sync.Mutex // the transport calls back from its own goroutines
	sent   time.Time
	writes int
	http2  bool
	// connected and answered say how far the request got.
	connected, answered bool
	// handshaking is set from the start of a TLS handshake until the connection is there.
	handshaking bool
}

type exchangeKey struct{}

func newExchange(ctx context.Context, stall time.Duration, deadline time.Time) *exchange {
	e := &exchange{deadline: deadline}
	e.stall.Store(int64(stall))
	ctx = httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, e), &httptrace.ClientTrace{
		TLSHandshakeStart:    e.startHandshake,
		GotConn:              e.gotConn,
		WroteHeaders:         e.wroteHeaders,
		GotFirstResponseByte: e.gotAnswer,
	})
	e.ctx, e.cancel = context.WithCancelCause(ctx)
	e.watchdog = time.AfterFunc(e.timeLeft(), e.expire)
	return e
}

func exchangeOf(request *http.Request) *exchange {
	return request.Context().Value(exchangeKey{}).(*exchange)
}

// send makes the request. Closing the response's body ends the exchange.
func (e *exchange) send(through *transports, via route, request *http.Request) (*http.Response, *feeds.Failure) {
	request = request.WithContext(e.ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{request.Body, e}
	}
	response, err := through.roundTrip(via, request)
	if err != nil {
		failure := e.explain(err)
		e.end()
		return nil, failure
	}
	e.progress()
	e.body = response.Body
	response.Body = e
	return response, nil
}

// Read reads the response's body. Any error but io.EOF is a *feeds.Failure.
func (e *exchange) Read(p []byte) (int, error) {
	n, err := e.body.Read(p)
	e.bodyBytes += int64(n)
	switch {
	case err == nil:
		e.progress()
		return n, nil
	case errors.Is(err, io.EOF):
		return n, io.EOF
	case e.ctx.Err() != nil:
		return n, explain(e.reason(err))
	default:
		return n, fail(feeds.CauseBroken, "the transfer broke off before the end of the body")
	}
}

// Close closes the response's body.
func (e *exchange) Close() error {
	defer e.end()
	return e.body.Close()
}

// discard skips a short body so that its connection can be used again.
func (e *exchange) discard() {
	e.watchdog.Reset(drainTime)
	n, _ := io.CopyN(io.Discard, e.body, drainBytes) // a failure costs only the connection
	e.bodyBytes += n
}

// shortenStall lowers how long the rest of the response may be silent.
func (e *exchange) shortenStall(stall time.Duration) {
	e.stall.Store(min(e.stall.Load(), int64(stall)))
	e.progress()
}

func (e *exchange) end() {
	e.cancel(nil)
	e.watchdog.Stop()
}

// reason prefers why the exchange was ended to how the transport noticed.
func (e *exchange) reason(err error) error {
	if failure, ok := errors.AsType[*feeds.Failure](context.Cause(e.ctx)); ok {
		return failure
	}
	if e.ctx.Err() != nil {
		return e.ctx.Err()
	}
	return err
}

func (e *exchange) timeLeft() time.Duration {
	return min(time.Duration(e.stall.Load()), time.Until(e.deadline))
}

func (e *exchange) progress() {
	if e.ctx.Err() == nil {
		e.watchdog.Reset(e.timeLeft())
	}
}

func (e *exchange) expire() {
	if time.Now().Before(e.deadline) {
		e.cancel(fail(feeds.CauseTimeout, "timed out: the host was silent for %v (--fetch-timeout)", time.Duration(e.stall.Load())))
	} else {
		e.cancel(fail(feeds.CauseTimeout, "timed out: the transfer took over %d times --fetch-timeout", stallsPerFetch))
	}
}

func (e *exchange) startHandshake() {
	e.progress()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handshaking = true
}

// remedy returns the workaround for a failure of the exchange, if it looks like the server's way with protocols.
func (e *exchange) remedy(failure *feeds.Failure) feeds.Workarounds {
	e.mu.Lock()
	defer e.mu.Unlock()
	badHandshake := e.handshaking && failure.Cause == feeds.CauseUnreachable && failure.Certificate == feeds.Certificate{}
	if badHandshake || (failure.Cause == feeds.CauseBroken && (e.http2 || e.body == nil)) {
		return feeds.Tolerant
	}
	return 0
}

func (e *exchange) gotConn(info httptrace.GotConnInfo) {
	e.progress()
	if err := e.checkResend(); err != nil {
		e.cancel(err) // HTTP/2 retries without passing the transport's hook
		return
	}
	secured, ok := info.Conn.(*tls.Conn)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handshaking = false
	e.connected = true
	e.http2 = ok && secured.ConnectionState().NegotiatedProtocol == "h2"
}

func (e *exchange) wroteHeaders() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.writes++
	if e.writes == 1 {
		e.sent = time.Now()
	}
}

func (e *exchange) gotAnswer() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answered = true
}

// explain judges an error by how far the request got, where its type says nothing.
func (e *exchange) explain(err error) *feeds.Failure {
	err = e.reason(err)
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.http2:
		return explainOr(err, fail(feeds.CauseBroken, "the HTTP/2 exchange failed"))
	case e.answered:
		return explainOr(err, fail(feeds.CauseBroken, "the host's answer is not valid HTTP"))
	case e.connected:
		return explainOr(err, hungUp())
	default:
		return explain(err)
	}
}

// sentAt is when the request was written, or zero.
func (e *exchange) sentAt() time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sent
}

// checkResend refuses to write a request again. net/http would, whenever a
// reused connection closes without an answer, though the server may well have
// acted on it. Two cases get one more try, as the first most likely went unread:
//   - HTTP/2 retries when a stream is turned away, which servers do routinely
//     as they retire a connection.
//   - A redirect is followed at once, so with a server that hangs up after
//     every answer and does not say so, it would cross that on every poll.
func (e *exchange) checkResend() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.writes == 0 || (e.writes == 1 && (e.http2 || e.redirected)) {
		return nil
	}
	return hungUp()
}

// An upload is a request's body, whose being read counts as progress.
type upload struct {
	io.ReadCloser
	exchange *exchange
}

func (u upload) Read(p []byte) (int, error) {
	u.exchange.progress()
	return u.ReadCloser.Read(p)
}
