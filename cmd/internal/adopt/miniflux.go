package adopt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// miniflux is changed through its API, while it runs.
type miniflux struct {
	noLock
	literalIDs
	api, apiKey string
	journal     string
	client      *http.Client
}

func openMiniflux(where Location) (*miniflux, error) {
	address, err := url.Parse(where.From)
	if err != nil || !isWebURL(where.From) {
		return nil, errors.New("give its address, such as --from https://miniflux.example.com")
	}
	if where.APIKey == "" && address.User == nil {
		return nil, errors.New("make a key in its Settings, under API Keys, and set FEEDWEIR_API_KEY or give --api-key")
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return nil, err
	}
	// Feeds' ids are unique across a server's users, so they can share a journal.
	name := fmt.Sprintf("miniflux-%.8x", sha256.Sum256([]byte(address.Host)))
	return &miniflux{
		api:     strings.TrimSuffix(strings.TrimRight(where.From, "/"), "/v1") + "/v1",
		apiKey:  strings.TrimSpace(where.APIKey),
		journal: filepath.Join(dir, "feedweir", name),
		// A redirect might take the key elsewhere.
		client: &http.Client{Timeout: 2 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}, nil
}

func (m *miniflux) journalPath() string { return m.journal }

// call returns Miniflux's own words in an error, and the status if it answered.
func (m *miniflux) call(ctx context.Context, method, path string, fields map[string]string, reply any) (status int, _ error) {
	var body bytes.Buffer
	if fields != nil {
		if err := json.NewEncoder(&body).Encode(fields); err != nil {
			return 0, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, m.api+path, &body)
	if err != nil {
		return 0, withoutURL(err)
	}
	if m.apiKey != "" {
		request.Header.Set("X-Auth-Token", m.apiKey)
	}
	response, err := m.client.Do(request)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		var problem struct {
			Message string `json:"error_message"`
		}
		if json.NewDecoder(response.Body).Decode(&problem) != nil || problem.Message == "" {
			problem.Message = "this is not its API, so check --from"
		}
		return response.StatusCode, fmt.Errorf("it answered %s: %s", response.Status, problem.Message)
	}
	if reply != nil && json.NewDecoder(response.Body).Decode(reply) != nil {
		return response.StatusCode, errors.New("its answer is not that of its API: check --from")
	}
	return response.StatusCode, nil
}

func (m *miniflux) feeds(ctx context.Context) (feeds []feed, _ error) {
	var list []struct {
		ID                                int64
		URL                               string `json:"feed_url"`
		Title, Username, Password, Cookie string
		Category                          struct{ Title string }
		Disabled, Crawler                 bool
		UserAgent                         string `json:"user_agent"`
		NoHTTP2                           bool   `json:"disable_http2"`
		ViaProxy                          bool   `json:"fetch_via_proxy"`
		Proxy                             string `json:"proxy_url"`
	}
	_, err := m.call(ctx, http.MethodGet, "/feeds", nil, &list)
	for _, item := range list {
		f := feed{id: strconv.FormatInt(item.ID, 10), url: item.URL, settings: settings{
			Title: item.Title, Folders: folder(item.Category.Title), Username: item.Username, Password: item.Password,
			Cookie: item.Cookie, UserAgent: item.UserAgent, HTTP1: item.NoHTTP2,
		}}
		switch {
		case item.Disabled:
			f.stays = "it is disabled"
		case item.ViaProxy || item.Proxy != "":
			f.stays = "it is fetched through a proxy"
		case item.Crawler && item.Cookie != "":
			f.stays = "Miniflux fetches its articles with a cookie, which it sends only to the feed's own host"
		}
		feeds = append(feeds, f)
	}
	return feeds, err
}

// try uses discovery, which fetches as a refresh does and stores nothing.
func (m *miniflux) try(ctx context.Context, _ feed, address string) error {
	_, err := m.call(ctx, http.MethodPost, "/discover", map[string]string{"url": address}, nil)
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "private network") {
		return fmt.Errorf("%w; set FETCHER_ALLOW_PRIVATE_NETWORKS=1 for Miniflux, and restart it", err)
	}
	return fmt.Errorf("%w; if it runs on another machine or in a container, give feedweir a --public-url that it can reach", err)
}

func (m *miniflux) move(ctx context.Context, moves []move) error {
	for _, move := range moves {
		status, err := m.call(ctx, http.MethodPut, "/feeds/"+move.id, map[string]string{"feed_url": move.to}, nil)
		// It answers 500 if another feed has the URL.
		refused := status == http.StatusBadRequest || status == http.StatusNotFound || status == http.StatusInternalServerError
		if err != nil && !refused {
			return err
		}
	}
	return nil
}
