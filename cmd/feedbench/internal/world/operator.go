package world

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"feedweir/cmd/feedbench/internal/rig"
)

// An Operator is a program that uses the API.
type Operator struct {
	cluster *rig.Cluster
	token   string
}

// NewOperator returns one that has the admin password.
func NewOperator(cluster *rig.Cluster) Operator { return Operator{cluster, cluster.Password} }

// Call sends a node a request under /api/v1, and decodes its reply. Either may be nil.
func (o Operator) Call(ctx context.Context, node int, method, path string, request, reply any) (err error) {
	var body []byte
	if request != nil {
		body, err = json.Marshal(request)
		if err != nil {
			return err
		}
	}
	daemon := o.cluster.Node(node)
	answer, err := daemon.Do(ctx, method, daemon.URL("/api/v1"+path), body, "Authorization", "Bearer "+o.token, "Content-Type", "application/json")
	if err == nil && answer.Status/100 != 2 {
		err = Refusal{answer}
	} else if err == nil && reply != nil {
		err = json.Unmarshal(answer.Body, reply)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", method, path, err)
	}
	return nil
}

// LogIn returns the cookie that opens the admin pages.
func (o Operator) LogIn(ctx context.Context) (string, error) {
	daemon := o.cluster.Node(0)
	form := url.Values{"password": {o.token}}
	answer, err := daemon.Do(ctx, http.MethodPost, daemon.URL("/admin/login"), []byte(form.Encode()), "Content-Type", "application/x-www-form-urlencoded")
	if err != nil {
		return "", err
	}
	cookie, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie"))
	if err != nil {
		return "", fmt.Errorf("log in: %w", Refusal{answer})
	}
	return cookie.Name + "=" + cookie.Value, nil
}

// create posts a new thing, and returns its id.
func (o Operator) create(ctx context.Context, node int, path string, thing any) (string, error) {
	var made struct{ ID string }
	err := o.Call(ctx, node, http.MethodPost, path, thing, &made)
	return made.ID, err
}

// A NewFeed is a feed to add.
type NewFeed struct {
	URL      string     `json:"url"`
	Folders  [][]string `json:"folders,omitempty"`
	Paused   bool       `json:"paused,omitempty"`
	FullText bool       `json:"full_text,omitempty"`
}

// AddFeed returns the feed's id, before its first fetch.
func (o Operator) AddFeed(ctx context.Context, feed NewFeed) (string, error) {
	return o.create(ctx, 0, "/feeds", feed)
}

// A View is some feeds, by id, and a query.
type View struct {
	Name  string   `json:"name"`
	Feeds []string `json:"feeds,omitempty"`
	Query string   `json:"query,omitempty"`
}

// AddView returns the path at which the view is served.
func (o Operator) AddView(ctx context.Context, view View) (string, error) {
	id, err := o.create(ctx, 0, "/views", view)
	return "/f/" + id, err
}

// Fetch asks for a poll of up to 1,000 feeds.
func (o Operator) Fetch(ctx context.Context, ids []string) error {
	return o.Call(ctx, 0, http.MethodPost, "/bulk", struct {
		Action string   `json:"action"`
		IDs    []string `json:"ids"`
	}{"fetch", ids}, nil)
}

// Merge makes one feed of two.
func (o Operator) Merge(ctx context.Context, node int, id, into string) error {
	return o.Call(ctx, node, http.MethodPost, "/feeds/"+id+"/merge", struct {
		Into string `json:"into"`
	}{into}, nil)
}

// A Progress is how far a bulk change has come.
type Progress struct {
	ID          string
	Feeds, Done int
	Finished    time.Time
}

// A Change is what to do to many feeds.
type Change struct {
	AddFolder []string `json:"add_folder,omitempty"`
}

// ChangeFolder begins to change every feed of a folder.
func (o Operator) ChangeFolder(ctx context.Context, node int, folder string, change Change) (begun Progress, err error) {
	err = o.Call(ctx, node, http.MethodPatch, "/feeds?folder="+url.QueryEscape(folder), change, &begun)
	return begun, err
}

// Progress reads how a bulk change stands.
func (o Operator) Progress(ctx context.Context, node int, id string) (now Progress, err error) {
	err = o.Call(ctx, node, http.MethodGet, "/bulk/"+id, nil, &now)
	return now, err
}

// Count returns the number of feeds in a folder.
func (o Operator) Count(ctx context.Context, node int, folder string) (int, error) {
	var list struct{ Total int }
	err := o.Call(ctx, node, http.MethodGet, "/feeds?per_page=1&folder="+url.QueryEscape(folder), nil, &list)
	return list.Total, err
}

// AddFeeds adds all of a publisher's feeds, and returns their ids once each is served.
func (o Operator) AddFeeds(ctx context.Context, publisher *Publisher) ([]string, error) {
	ids := make([]string, publisher.plan.Feeds)
	node := o.cluster.Nodes[0]
	return ids, rig.Each(ctx, len(ids), 16, func(feed int) (err error) {
		ids[feed], err = o.AddFeed(ctx, NewFeed{URL: publisher.URL(feed)})
		if err == nil {
			_, err = node.Get(ctx, node.URL("/f/"+ids[feed]), http.StatusOK)
		}
		return err
	})
}
