package web

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

// A slowClient does something else before it takes the first byte of its reply.
type slowClient struct {
	*httptest.ResponseRecorder
	meanwhile func()
}

func (c slowClient) Write(p []byte) (int, error) {
	if c.Body.Len() == 0 {
		c.meanwhile()
	}
	return c.ResponseRecorder.Write(p)
}

func TestRequestsThatHoldEveryFeedTakeTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOptions{})
	r.add("https://example.com/feed")
	get := func(ctx context.Context, w http.ResponseWriter, path string) {
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, here+path, nil)
		request.Header.Set("Authorization", "Bearer "+password)
		request.Header.Set("Cookie", r.login)
		r.ServeHTTP(w, request)
	}
	answered := func(ctx context.Context, path string) bool {
		recorder := httptest.NewRecorder()
		get(ctx, recorder, path)
		return recorder.Code == http.StatusOK
	}
	heavy := []string{"/api/v1/opml", "/admin/opml", "/api/v1/duplicates", "/admin/duplicates"}

	export := httptest.NewRecorder()
	get(t.Context(), slowClient{export, func() {
		for _, path := range heavy {
			impatient, leave := context.WithTimeout(t.Context(), 100*time.Millisecond)
			if answered(impatient, path) {
				t.Errorf("%s ran beside an export", path)
			}
			leave()
		}
		if !answered(t.Context(), "/admin/feeds") {
			t.Error("the list failed beside an export")
		}
	}}, "/api/v1/opml")
	reply{export, t}.want(http.StatusOK).says("https://example.com/feed")

	for _, path := range heavy {
		if !answered(t.Context(), path) {
			t.Errorf("%s failed after the export", path)
		}
	}
}
