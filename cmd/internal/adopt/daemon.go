package adopt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Daemon is the way to a running feedweir.
type Daemon struct {
	// URL and Client reach its feeds, as a reader does.
	URL    string
	Client *http.Client
	// Call makes a request of its API. An answer other than 2xx is an error
	// with a method Status() int.
	Call func(ctx context.Context, method, path string, body io.Reader) (*http.Response, error)
}

// A feedState is what the API says of a feed.
type feedState struct {
	ID, Host, State string
	ProxyURL        string `json:"proxy_url"`
	Private         bool
	Fetches         []struct{ At time.Time }
	Failure         *struct{ Message string }
	HostPausedUntil time.Time `json:"host_paused_until"`
}

// base returns feedweir's address as readers should use it.
func (s feedState) base() string {
	return s.ProxyURL[:max(0, strings.LastIndex(s.ProxyURL, "/f/"))]
}

func (s feedState) lastFetch() time.Time {
	if len(s.Fetches) == 0 {
		return time.Time{}
	}
	return s.Fetches[0].At
}

// A feedError concerns one feed, which is left as it was. Any other error ends the run.
type feedError struct{ error }

func feedErrorf(format string, args ...any) error { return feedError{fmt.Errorf(format, args...)} }

type statusError interface {
	error
	Status() int
}

// ask calls the API about a feed or a key, with a request that may be nil.
func (d Daemon) ask(ctx context.Context, method, path string, request, reply any) error {
	var body bytes.Buffer
	if request != nil {
		if err := json.NewEncoder(&body).Encode(request); err != nil {
			return err
		}
	}
	response, err := d.Call(ctx, method, "/api/v1"+path, &body)
	if refusal, ok := errors.AsType[statusError](err); ok {
		switch refusal.Status() {
		case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound, http.StatusConflict:
			return feedError{err}
		}
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
		return fmt.Errorf("read the daemon's answer: %w", err)
	}
	return nil
}

func (d Daemon) add(ctx context.Context, f feed) (state feedState, _ error) {
	request := struct {
		URL string `json:"url"`
		settings
	}{f.url, f.settings}
	err := d.ask(ctx, http.MethodPost, "/feeds", request, &state)
	return state, err
}

func (d Daemon) state(ctx context.Context, id string) (state feedState, _ error) {
	err := d.ask(ctx, http.MethodGet, "/feeds/"+id, nil, &state)
	return state, err
}

func (d Daemon) fetch(ctx context.Context, id string) error {
	return d.ask(ctx, http.MethodPost, "/feeds/"+id+"/fetch", nil, nil)
}

func (d Daemon) makeKey(ctx context.Context, name string) (string, error) {
	request := struct {
		Name string `json:"name"`
	}{name}
	var made struct{ Key string }
	err := d.ask(ctx, http.MethodPost, "/keys", request, &made)
	return made.Key, err
}

// A reply is what a reader would get at one of feedweir's addresses.
type reply struct {
	status          int
	contentLocation string
	body            []byte
}

func (d Daemon) read(ctx context.Context, path string) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL+path, nil)
	if err != nil {
		return reply{}, feedErrorf("its URL is malformed: %w", withoutURL(err))
	}
	response, err := d.Client.Do(request)
	if err != nil {
		return reply{}, fmt.Errorf("read a feed from the daemon: %w", withoutURL(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header.Get("Content-Location"), body}, err
}

// withoutURL drops the URL from an error, as it may hold a key or a password.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
