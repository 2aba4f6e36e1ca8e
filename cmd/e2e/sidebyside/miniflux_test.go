package sidebyside

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"feedweir/store/postgres/postgrestest"
)

// miniflux is a server with a database of its own, and is driven by its API.
func miniflux(t *testing.T, h home, urls []string) refresh {
	address := reservePort(t)
	h.write(t, "config", `RUN_MIGRATIONS=1
CREATE_ADMIN=1
ADMIN_USERNAME=reader
ADMIN_PASSWORD=reading
DISABLE_SCHEDULER_SERVICE=1
FETCHER_ALLOW_PRIVATE_NETWORKS=1
HTTP_CLIENT_TIMEOUT=180
MEDIA_PROXY_MODE=none
LISTEN_ADDR=`+address+`
DATABASE_URL=`+postgrestest.Start(t).NewStore(t)+"&sslmode=disable&synchronous_commit=off\n")
	h.start(t, "miniflux", "-config-file", "config")

	// A key spares each call the hashing of a password.
	var key struct{ Token string }
	await(t, "Miniflux is ready", func() bool {
		reply, err := send(http.MethodPost, "http://reader:reading@"+address+"/v1/api-keys", `{"description": "test"}`)
		key = decode[struct{ Token string }](t, reply)
		return err == nil
	})
	call := func(method, path, body string) ([]byte, error) {
		return send(method, "http://"+address+"/v1"+path, body, "X-Auth-Token", key.Token)
	}

	// It refuses a feed that it cannot read, and fails the refresh of a site that is
	// down. Either shows in what it holds, which is what is compared.
	var ids []int
	for _, url := range urls {
		if reply, err := call(http.MethodPost, "/feeds", fmt.Sprintf(`{"feed_url": %q}`, url)); err == nil {
			ids = append(ids, decode[struct {
				ID int `json:"feed_id"`
			}](t, reply).ID)
		}
	}
	return func() (all []stored) {
		for _, id := range ids {
			_, _ = call(http.MethodPut, fmt.Sprintf("/feeds/%d/refresh", id), "")
		}
		for {
			reply, err := call(http.MethodGet, fmt.Sprintf("/entries?order=id&limit=1000&offset=%d", len(all)), "")
			must(t, err)
			page := decode[minifluxPage](t, reply)
			for _, e := range page.Entries {
				s := stored{Title: e.Title, Link: e.URL, HTML: e.Content, Date: e.Published.Unix()}
				for _, enclosure := range e.Enclosures {
					s.Files += " " + enclosure.URL
				}
				all = append(all, s)
			}
			if len(all) >= page.Total {
				return all
			}
		}
	}
}

type minifluxPage struct {
	Total   int
	Entries []struct {
		Title, URL, Content string
		Published           time.Time `json:"published_at"`
		Enclosures          []struct{ URL string }
	}
}
