package api

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/mux"

	"feedweir/store/events"
	"feedweir/web/internal/httpio"
	"feedweir/web/service"
)

type eventAPI struct{ *API }

func (a eventAPI) endpoints() []endpoint {
	return []endpoint{
		raw[eventQuery, eventPage]("GET /api/v1/events", operation{
			id: "getEvents", summary: "Read the change log, by cursor, long poll or stream", produces: []string{eventStream}, ownGuard: true,
		}, a.get),
		raw[none, none]("GET /status/{token}", operation{
			id: "getStatusFeed", summary: "Read the status feed", produces: []string{"application/atom+xml"}, ownGuard: true,
		}, a.statusFeed),
	}
}

// sendTime is how long a client has to take in one page.
const sendTime = time.Minute

type eventQuery struct {
	service.EventRequest
	Key string `form:"key" doc:"A key with the events scope, for a client that can send no header."`
}

// An eventPage is what writeEvents writes.
type eventPage struct {
	Events []events.Envelope `json:"events"`
	Next   string            `json:"next" doc:"The cursor to go on after."`
	More   bool              `json:"more" doc:"Whether more events are waiting already."`
}

func (a eventAPI) get(w http.ResponseWriter, r *http.Request) error {
	streaming := strings.Contains(r.Header.Get("Accept"), eventStream)
	if r.URL.Query().Has("key") {
		w.Header().Set("Access-Control-Allow-Origin", "*") // no cookie counts here, so only a page that has the key gains
	}
	err := a.answer(w, r, streaming)
	if err != nil && streaming && service.ProblemOf(err) == nil {
		// EventSource gives up for good at any status but 200, and comes back after an empty stream.
		httpio.LogFailure(a.service.Config.Log, r, err)
		beginStream(w)
		return nil
	}
	return err
}

func (a eventAPI) answer(w http.ResponseWriter, r *http.Request, streaming bool) error {
	q, err := a.readQuery(r, streaming)
	if err != nil {
		return err
	}
	if streaming {
		return a.stream(w, r, q)
	}
	if q.Wait > 0 {
		httpio.AllowTime(w, q.Wait+sendTime)
	}
	page, err := a.service.Events.Read(r.Context(), q)
	if err != nil {
		return err
	}
	writeEvents(w, page)
	return nil
}

// readQuery checks the credentials first. A key may be in the address, as EventSource can send no header.
func (a eventAPI) readQuery(r *http.Request, streaming bool) (service.EventQuery, error) {
	query := r.URL.Query()
	secret := cmp.Or(query.Get("key"), strings.TrimSpace(bearerOf(r)))
	keyID, err := a.service.Events.Admit(r.Context(), secret, query.Get("key") != "")
	if err != nil {
		return service.EventQuery{}, err
	}
	known := slices.Sorted(maps.Keys(httpio.FormFields(reflect.TypeFor[eventQuery]())))
	for name := range query {
		if !slices.Contains(known, name) {
			return service.EventQuery{}, service.Invalid("%.40q is not a parameter; they are %s", name, strings.Join(known, ", "))
		}
	}
	request, err := httpio.ReadQuery[service.EventRequest](query)
	if err != nil {
		return service.EventQuery{}, err
	}
	if streaming {
		request.Resumed = r.Header.Get("Last-Event-ID")
	}
	return a.service.Events.Query(r.Context(), request, keyID)
}

// writeEvents spares a second pass over the events, which are JSON already.
func writeEvents(w http.ResponseWriter, page events.Page) {
	w.Header().Set("Content-Type", jsonType)
	out := bufio.NewWriterSize(w, 32<<10) // its writes fail only if the client has left
	_, _ = out.WriteString(`{"events":[`)
	for i, event := range page.Events {
		if i > 0 {
			_ = out.WriteByte(',')
		}
		_, _ = out.Write(event.JSON)
	}
	fmt.Fprintf(out, `],"next":"%s","more":%t}`+"\n", page.Next, page.More)
	out.Flush()
}

func (a eventAPI) statusFeed(w http.ResponseWriter, r *http.Request) error {
	body, err := a.service.Events.StatusFeed(r.Context(), mux.Vars(r)["token"])
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", `"`+httpio.Fingerprint(body)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
	return nil
}
