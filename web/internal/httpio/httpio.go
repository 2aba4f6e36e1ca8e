package httpio

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/web/internal/access"
	"feedweir/web/internal/opml"
)

const (
	// MaxUpload leaves room for what a multipart form puts around a list of feeds.
	MaxUpload = opml.MaxSize + 32<<10
	// UploadTime is how long a client has to send that.
	UploadTime = 2 * time.Minute
)

// IsMultipart reports whether the body is a form with files.
func IsMultipart(r *http.Request) bool {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	return kind == "multipart/form-data"
}

// Fingerprint is a short digest, for ETags and the addresses of static files.
func Fingerprint(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:6])
}

// MaxBody bounds every request body but a list of feeds.
const MaxBody = 1 << 20

// SayWhenToRetry sets Retry-After if an error is of too many wrong passwords.
func SayWhenToRetry(w http.ResponseWriter, err error) {
	if throttled, ok := errors.AsType[*access.Throttled](err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(throttled.Seconds()))
	}
}

// LogFailure returns an id by which to find the record. It logs the route and
// not the path, as a feed's id is the right to read it.
func LogFailure(log *slog.Logger, r *http.Request, err error) (id string) {
	id = strings.ToLower(rand.Text()[:8])
	if route := mux.CurrentRoute(r); route != nil && !errors.Is(r.Context().Err(), context.Canceled) {
		path, _ := route.GetPathTemplate()
		log.Error("an operator's request failed", "request", id, "method", r.Method, "route", path, "error", err)
	}
	return id
}

// AllowTime moves the connection's deadlines for a request that takes longer than most.
func AllowTime(w http.ResponseWriter, length time.Duration) {
	// A writer that cannot set deadlines has none to move.
	control := http.NewResponseController(w)
	deadline := time.Now().Add(length)
	_ = control.SetReadDeadline(deadline)
	_ = control.SetWriteDeadline(deadline)
}
