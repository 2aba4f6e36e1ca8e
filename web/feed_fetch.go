package web

import (
	"context"
	"net/http"
	"time"

	"feedweir/store/feeds"
)

// fetchPatience is how long "fetch now" holds the browser, before it shows a page that waits.
const fetchPatience = 3 * time.Second

// An occasion is what was done that asked for a fetch, if more than that.
type occasion string

const (
	afterMove  occasion = "moved"
	afterTrust occasion = "trusted"
)

// news begins the notice of the fetch's outcome.
func (o occasion) news() string {
	return map[occasion]string{afterMove: "The address is changed. ", afterTrust: "The certificate is trusted for this feed. "}[o]
}

// followFetch leads to the feed's page with the outcome of a fetch that was asked for.
func (s *Server) followFetch(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	ctx, cancel := context.WithTimeout(r.Context(), fetchPatience)
	defer cancel()
	// It has to look, as no event tells of a fetch that changed nothing.
	for ; ctx.Err() == nil; time.Sleep(fetchPatience / 60) {
		if ended, err := s.fetchEnded(r.Context(), id); err != nil {
			return err
		} else if ended {
			return s.tellOfFetch(w, r, id, after)
		}
	}
	return s.redirect(w, r, "/admin/feeds/"+id+"?fetching="+string(after), after.news())
}

// fetchingPage waits apart from the feed's page, where loading again would wipe what is being typed.
func (s *Server) fetchingPage(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	if ended, err := s.fetchEnded(r.Context(), id); err != nil {
		return err
	} else if ended {
		return s.tellOfFetch(w, r, id, after)
	}
	feed, err := s.store.Feeds.Get(r.Context(), id)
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
	feed, err := s.feedByID(ctx, id)
	if err != nil || !feed.Poll.Requested.IsZero() {
		return false, err
	}
	journal, err := s.store.Feeds.Journal(ctx, feed.ID)
	return len(journal.Fetches) > 0 && !journal.Fetches[0].At.Before(feed.Poll.Started), err
}

func (s *Server) tellOfFetch(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	journal, err := s.store.Feeds.Journal(r.Context(), id)
	if err != nil {
		return err
	}
	told := notice{Tone: toneGood}
	if len(journal.Fetches) > 0 {
		told = outcomeOf(journal.Fetches[0])
	}
	return s.redirectWith(w, r, "/admin/feeds/"+id, notice{told.Tone, after.news() + told.Text})
}

func outcomeOf(fetch feeds.Fetch) notice {
	switch {
	case fetch.Outcome == feeds.OutcomeFailed:
		return notice{toneBad, "The fetch failed."} // the page says why
	case fetch.Outcome == feeds.OutcomeDoubted:
		return notice{toneWarn, "The fetch gave a document that looks empty or outdated, so it is set aside."}
	case fetch.New > 0:
		return notice{toneGood, "The fetch found " + count(fetch.New, "new entry") + "."}
	case fetch.Outcome == feeds.OutcomeChanged:
		return notice{toneGood, "The fetch found the feed changed, with no new entry."}
	default:
		return notice{toneGood, "The fetch found nothing new."}
	}
}
