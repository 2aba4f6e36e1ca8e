package admin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"feedweir/store"
	"feedweir/web/internal/httpio"
)

const (
	// onceField is random in each showing of a form.
	onceField = "once"
	// formTime bounds the work of a form, which goes on if the browser leaves.
	formTime = 5 * time.Minute
	// replayFor is how long a form's reply is held for a repeat of it. That may hold a new key.
	replayFor = time.Minute
)

// once makes a form act once, however often it is sent. A double click goes:
//
//  1. The first request begins to act.
//  2. The browser drops it, and sends the second. The first goes on regardless.
//  3. The second waits for the first, and is given its reply.
//
// A later repeat, or one on another node, finds a mark in the store and is told so.
// A form that was refused, or only asked a question, may be sent again.
func (s *Site) once(act httpio.Handler) httpio.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		if r.Method != http.MethodPost {
			return act(w, r)
		}
		if err := readFormAndFiles(w, r); err != nil {
			return err
		} else if !r.PostForm.Has(onceField) {
			return act(w, r)
		}
		r.PostForm.Del(heldPasswordField) // of a held form, if another tab has logged in since
		httpio.AllowTime(w, formTime)
		key := submissionKey(r)
		held, repeated := s.submissions.LoadOrStore(key, sync.OnceValues(func() (*heldReply, error) {
			return s.submit(r, key, act)
		}))
		reply, err := held.(func() (*heldReply, error))()
		if !repeated && err == nil && reply.acted() {
			time.AfterFunc(replayFor, func() { s.submissions.Delete(key) })
		} else if !repeated {
			s.submissions.Delete(key)
		}
		if err == nil {
			reply.writeTo(w)
		}
		return err
	}
}

// submissionKey covers all that was typed, so a form that is changed and sent again is a new one.
func submissionKey(r *http.Request) string {
	sum := sha256.New()
	fmt.Fprintln(sum, r.URL.Path, r.PostForm.Encode())
	for _, file := range filesOf(r) {
		fmt.Fprintln(sum, file.Filename, file.Size)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (s *Site) submit(r *http.Request, key string, act httpio.Handler) (*heldReply, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), formTime)
	defer cancel()
	reply := &heldReply{header: http.Header{}, status: http.StatusOK}
	// The mark comes first, so a kill can lose a form but never repeat one.
	// With a full disk there is no mark, as feeds must still be removable.
	first, err := s.service.Logins.ClaimForm(ctx, key)
	if err != nil && !errors.Is(err, store.ErrDiskFull) {
		return nil, err
	} else if err == nil && !first {
		return reply, s.redirectWith(reply, r, sectionOf(r), notice{toneWarn, "That form had been sent before, so it was not acted on again."})
	}
	err = act(reply, r.WithContext(ctx))
	if first && (err != nil || !reply.acted()) {
		_ = s.service.Logins.ReleaseForm(ctx, key) // failing that, the operator is told that it was sent before
	}
	return reply, err
}

// sectionOf returns the page of the menu that a form's address is under.
func sectionOf(r *http.Request) string {
	section, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/admin/"), "/")
	if slices.Contains([]string{"add", "bulk", "merge"}, section) {
		section = "feeds"
	}
	return "/admin/" + section
}

// A heldReply is a reply that can be sent more than once.
type heldReply struct {
	header http.Header
	status int
	body   bytes.Buffer
	asks   bool // it is a question, and nothing was done yet
}

func (h *heldReply) Header() http.Header { return h.header }

func (h *heldReply) WriteHeader(status int) { h.status = status }

func (h *heldReply) Write(p []byte) (int, error) { return h.body.Write(p) }

func (h *heldReply) acted() bool { return h.status < http.StatusBadRequest && !h.asks }

func (h *heldReply) writeTo(w http.ResponseWriter) {
	for name, values := range h.header {
		w.Header()[name] = append(w.Header()[name], values...)
	}
	w.WriteHeader(h.status)
	_, _ = w.Write(h.body.Bytes()) // it fails only if the client has left
}
