package web

import (
	"context"
	"net/http"
	"time"

	"feedweir/store"
)

// fetchPatience is how long "fetch now" holds the browser, before it shows a page that waits.
const fetchPatience = 3 * time.Second

// followFetch leads to the feed's page with the outcome of a fetch that was asked for.
func (s *Server) followFetch(w http.ResponseWriter, r *http.Request, id string) error {
	ctx, cancel := context.WithTimeout(r.Context(), fetchPatience)
	defer cancel()
	// It has to look, as no event tells of a fetch that changed nothing.
	for ; ctx.Err() == nil; time.Sleep(fetchPatience / 60) {
		if ended, err := s.fetchEnded(r.Context(), id); err != nil {
			return err
		} else if ended {
			return s.tellOfFetch(w, r, id)
		}
	}
	return s.redirect(w, r, "/admin/feeds/"+id+"?fetching", "")
}

// fetchingPage waits apart from the feed's page, where loading again would wipe what is being typed.
func (s *Server) fetchingPage(w http.ResponseWriter, r *http.Request, id string) error {
	if ended, err := s.fetchEnded(r.Context(), id); err != nil {
		return err
	} else if ended {
		return s.tellOfFetch(w, r, id)
	}
	feed, err := s.store.Feed(r.Context(), id)
	if err != nil {
		return err
	}
	return s.render(w, r, "fetching", page{Title: "Fetching " + titleOf(&feed), Section: "feeds", Busy: true, Body: struct {
		feedSummary
		Queued bool
	}{s.summarise(r, &feed), !feed.Poll.Requested.IsZero()}})
}

// fetchEnded reports whether no fetch is asked for, and the last that began is in the journal.
func (s *Server) fetchEnded(ctx context.Context, id string) (bool, error) {
	feed, err := s.store.Feed(ctx, id)
	if err != nil || !feed.Poll.Requested.IsZero() {
		return false, err
	}
	journal, err := s.store.Journal(ctx, feed.ID)
	return len(journal.Fetches) > 0 && !journal.Fetches[0].At.Before(feed.Poll.Started), err
}

func (s *Server) tellOfFetch(w http.ResponseWriter, r *http.Request, id string) error {
	journal, err := s.store.Journal(r.Context(), id)
	if err != nil {
		return err
	}
	path := "/admin/feeds/" + id
	if len(journal.Fetches) == 0 {
		return s.redirect(w, r, path, "")
	}
	switch fetch := journal.Fetches[0]; {
	case fetch.Outcome == store.OutcomeFailed:
		return s.redirectWith(w, r, path, notice{toneBad, "The fetch failed."}) // the page says why
	case fetch.Outcome == store.OutcomeDoubted:
		return s.redirectWith(w, r, path, notice{toneWarn, "The fetch gave a document that looks empty or outdated, so it is set aside."})
	case fetch.New > 0:
		return s.redirect(w, r, path, "The fetch found "+count(fetch.New, "new entry")+".")
	case fetch.Outcome == store.OutcomeChanged:
		return s.redirect(w, r, path, "The fetch found the feed changed, with no new entry.")
	default:
		return s.redirect(w, r, path, "The fetch found nothing new.")
	}
}
