package world

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"feedweir/cmd/feedbench/internal/rig"
)

// Subscribers are readers who take pushes. Each has a number, and a host of its own.
type Subscribers struct {
	site   rig.Site
	client rig.Client
}

// NewSubscribers starts callbacks that confirm every subscription. A delivery
// is answered once delivered returns; its context ends if the daemon hangs up.
func NewSubscribers(r *rig.Rig, delivered func(ctx context.Context, subscriber int, document []byte)) (*Subscribers, error) {
	site, err := r.Serve(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet {
			fmt.Fprint(w, request.FormValue("hub.challenge"))
			return
		}
		number, err := strconv.Atoi(strings.TrimPrefix(request.URL.Path, "/"))
		document := bytes.NewBuffer(make([]byte, 0, max(request.ContentLength, 0)+bytes.MinRead))
		if _, cut := io.Copy(document, request.Body); err != nil || cut != nil {
			http.Error(w, "not a whole delivery", http.StatusBadRequest)
			return
		}
		delivered(request.Context(), number, document.Bytes())
	}))
	return &Subscribers{site, r.Client()}, err
}

// Subscribe asks a node for the pushes of a topic. Nil means that the request was acknowledged.
func (s *Subscribers) Subscribe(ctx context.Context, node *rig.Daemon, topic string, subscriber int) error {
	form := url.Values{
		"hub.mode": {"subscribe"}, "hub.topic": {topic}, "hub.secret": {fmt.Sprint("secret-", subscriber)},
		"hub.callback": {fmt.Sprintf("http://%s/%d", s.site.Address(subscriber), subscriber)},
	}
	return post(ctx, s.client, node.URL("/hub"), []byte(form.Encode()), "Content-Type", "application/x-www-form-urlencoded")
}
