package admin

import (
	"context"
	"net/http"
	"time"

	"feedweir/store/feeds"
	"feedweir/web/internal/words"
	"feedweir/web/service"
)

// fetchWait is how long "fetch now" holds the browser, before it shows a page that waits.
const fetchWait = 3 * time.Second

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
func (s feedPages) followFetch(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	ctx, cancel := context.WithTimeout(r.Context(), fetchWait)
	defer cancel()
	// It has to look, as no event tells of a fetch that changed nothing.
	for ; ctx.Err() == nil; time.Sleep(fetchWait / 60) {
		if ended, err := s.service.Feeds.FetchEnded(r.Context(), id); err != nil {
			return err
		} else if ended {
			return s.tellOfFetch(w, r, id, after)
		}
	}
	return s.redirect(w, r, "/admin/feeds/"+id+"?fetching="+string(after), after.news())
}

// fetchingPage waits apart from the feed's page, where loading again would wipe what is being typed.
func (s feedPages) fetchingPage(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	if ended, err := s.service.Feeds.FetchEnded(r.Context(), id); err != nil {
		return err
	} else if ended {
		return s.tellOfFetch(w, r, id, after)
	}
	feed, err := s.service.Feeds.Stored(r.Context(), id)
	if err != nil {
		return err
	}
	return s.render(w, r, "fetching", page{Title: "Fetching " + service.TitleOf(&feed), Section: "feeds", Busy: true, Body: struct {
		service.FeedSummary
		Queued bool
	}{s.service.Feeds.Summarise(r.Context(), &feed), !feed.Poll.Requested.IsZero()}})
}

func (s feedPages) tellOfFetch(w http.ResponseWriter, r *http.Request, id string, after occasion) error {
	fetch, err := s.service.Feeds.LastFetch(r.Context(), id)
	if err != nil {
		return err
	}
	told := notice{Tone: toneGood}
	if !fetch.At.IsZero() {
		told = outcomeOf(fetch)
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
		return notice{toneGood, "The fetch found " + words.Count(fetch.New, "new entry") + "."}
	case fetch.Outcome == feeds.OutcomeChanged:
		return notice{toneGood, "The fetch found the feed changed, with no new entry."}
	default:
		return notice{toneGood, "The fetch found nothing new."}
	}
}
