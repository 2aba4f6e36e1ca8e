package miniflux

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/world"
)

// A reader is Miniflux, at its default settings but that it polls only when it is asked to.
type reader struct {
	*rig.Process
	database *rig.Database
	client   rig.Client
	program  string
	env      []string
	address  string
	login    []string // a header's name and value
	ids      sync.Map // by address
}

func startReader(ctx context.Context, r *rig.Rig) (m *reader, err error) {
	m = &reader{client: r.Client()}
	m.program, err = rig.Find("miniflux")
	if err != nil {
		return nil, err
	}
	m.database, err = r.Database(ctx)
	if err != nil {
		return nil, err
	}
	m.address, err = r.FreeAddress()
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	m.env = []string{
		"DATABASE_URL=" + m.database.URL + "&sslmode=disable", "LISTEN_ADDR=" + m.address, "RUN_MIGRATIONS=1",
		"CREATE_ADMIN=1", "ADMIN_USERNAME=bench", "ADMIN_PASSWORD=" + password,
		"FETCHER_ALLOW_PRIVATE_NETWORKS=1", "DISABLE_SCHEDULER_SERVICE=1",
	}
	m.Process, err = r.Start(m.command(), os.Kill)
	if err != nil {
		return nil, err
	}
	if err := m.AwaitPort(ctx, m.address); err != nil {
		return nil, err
	}
	// A key spares each request the cost of the password's hash.
	m.login = []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte("bench:"+password))}
	var key struct{ Token string }
	err = m.call(ctx, http.MethodPost, "/api-keys", `{"description": "feedbench"}`, &key)
	m.login = []string{"X-Auth-Token", key.Token}
	return m, err
}

func (m *reader) command(args ...string) *exec.Cmd {
	cmd := exec.Command(m.program, args...)
	cmd.Env = m.env
	return cmd
}

func (m *reader) call(ctx context.Context, method, path, body string, reply any) error {
	answer, err := m.client.Do(ctx, method, "http://"+m.address+"/v1"+path, []byte(body), m.login...)
	switch {
	case err != nil:
		return err
	case answer.Status/100 != 2:
		return fmt.Errorf("%s %s: %w", method, path, world.Refusal{Reply: answer})
	case reply == nil:
		return nil
	}
	return json.Unmarshal(answer.Body, reply)
}

func (m *reader) CPU() time.Duration { return m.Process.CPU() + m.database.CPU() }

func (m *reader) Disk() int64 { return m.database.Disk() }

func (m *reader) follow(ctx context.Context, url string) error {
	var made struct {
		ID int `json:"feed_id"`
	}
	err := m.call(ctx, http.MethodPost, "/feeds", fmt.Sprintf(`{"feed_url": %q}`, url), &made)
	m.ids.Store(url, made.ID)
	return err
}

// round hands every feed to the workers that the scheduler would use.
func (m *reader) round(ctx context.Context, begin func(), await func() error) error {
	if output, err := m.command("-reset-feed-next-check-at").CombinedOutput(); err != nil {
		return fmt.Errorf("making feeds due: %w: %s", err, output)
	}
	begin()
	if err := m.call(ctx, http.MethodPut, "/feeds/refresh", "", nil); err != nil {
		return err
	}
	if err := await(); err != nil {
		return err
	}
	return rig.Eventually(ctx, time.Minute, func() error { return m.allPolled(ctx) })
}

func (m *reader) allPolled(ctx context.Context) error {
	var feeds []struct {
		Next  time.Time `json:"next_check_at"`
		Error string    `json:"parsing_error_message"`
	}
	err := m.call(ctx, http.MethodGet, "/feeds", "", &feeds)
	for _, feed := range feeds {
		if feed.Error != "" || time.Now().After(feed.Next) {
			return errors.New("a feed is still due, or has failed: " + feed.Error)
		}
	}
	return err
}

func (m *reader) holds(ctx context.Context, url string, entry synth.Ref) error {
	id, _ := m.ids.Load(url)
	var list struct{ Entries []struct{ URL string } }
	err := m.call(ctx, http.MethodGet, fmt.Sprintf("/feeds/%d/entries?order=published_at&direction=desc&limit=1", id), "", &list)
	if err == nil && (len(list.Entries) == 0 || list.Entries[0].URL != entry.Link()) {
		err = fmt.Errorf("the newest entry is %v, not %s", list.Entries, entry.Link())
	}
	return err
}
