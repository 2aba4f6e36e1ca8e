package proxy

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"feedweir/store/feeds"
)

// A repeatingRecorder is the part of a server that keeps an offer.
type repeatingRecorder struct {
	*httptest.ResponseRecorder
	body  []byte
	admit func(*http.Request) bool
}

func (w *repeatingRecorder) Repeat(body []byte, admit func(*http.Request) bool) {
	w.body = body
	w.admit = admit
}

func (r *rig) getRepeating(target, etag string) *repeatingRecorder {
	w := &repeatingRecorder{ResponseRecorder: httptest.NewRecorder()}
	request := httptest.NewRequest(http.MethodGet, target, nil)
	request.Header.Set("If-None-Match", etag)
	r.ServeHTTP(w, request)
	return w
}

func TestARepeatIsCountedAndEndsWithAnyChange(t *testing.T) {
	r := newRig(t, Config{})
	id := r.enrol(feedAddress, atom(2, 1))
	first := r.get("/f/" + id).Header().Get("ETag")
	client := httptest.NewRequest(http.MethodGet, "/", nil)
	for name, change := range map[string]func(){
		"a new entry": func() { r.poll(id, atom(4, 3)) },
		"new terms":   func() { r.change(id, func(f *feeds.Feed) { f.Settings.Private = true }) },
	} {
		full := r.getRepeating("/f/"+id, "")
		unchanged := r.getRepeating("/f/"+id, full.Header().Get("ETag"))
		want(t, "the body", string(full.body), full.Body.String())
		want(t, "the body of a 304", len(unchanged.body), 0)
		requests, notModified, sent := r.requests.Load(), r.notModified.Load(), r.bytesSent.Load()
		want(t, "both hold", full.admit(client) && unchanged.admit(client), true)
		want(t, "requests", r.requests.Load()-requests, 2)
		want(t, "304s", r.notModified.Load()-notModified, 1)
		want(t, "bytes", r.bytesSent.Load()-sent, int64(len(full.body)))
		change()
		want(t, "either holds after "+name, full.admit(client) || unchanged.admit(client), false)
	}

	r.poll(id, atom(6, 5))
	want(t, "a catch-up is offered", r.getRepeating("/f/"+id, first).admit != nil, false)
	want(t, "a filter is offered", r.getRepeating("/f/"+id+"?q=a", "").admit != nil, false)
	want(t, "a refusal is offered", r.getRepeating("/f/"+feeds.NewID(), "").admit != nil, false)
}
