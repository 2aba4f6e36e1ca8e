package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"feedweir/web/service"
)

func TestRevokingAKeyEndsItsStreamWithNoErrorInTheLog(t *testing.T) {
	r := newRig(t, rigOptions{})
	key := r.newKey(`"scopes":["events","follow"]`)
	server := httptest.NewServer(r.Server)
	defer server.Close()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+service.EventsPath+"?key="+key.Secret, nil)
	r.must(err)
	request.Header.Set("Accept", "text/event-stream")
	stream, err := server.Client().Do(request)
	r.must(err)
	defer stream.Body.Close()

	r.api(http.MethodDelete, "/keys/"+key.ID, "").want(http.StatusNoContent)
	sent, err := io.ReadAll(stream.Body)
	r.must(err)
	r.logged.Lock()
	defer r.logged.Unlock()
	if log := r.logged.String(); !strings.HasPrefix(string(sent), "retry:") || strings.Contains(log, "ERROR") {
		t.Errorf("the stream had %q, and the log:\n%s", sent, log)
	}
}
