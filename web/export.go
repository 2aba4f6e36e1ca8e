package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store/feeds"
	"feedweir/web/internal/mask"
	"feedweir/web/internal/opml"
)

// noticeHeader repeats an export's comments, for a client that does not read the file.
const noticeHeader = "Feedweir-Notice"

// viewsFolder keeps views apart from the feeds whose entries they repeat.
const viewsFolder = "Views"

// An exporter chooses each feed's address, and counts what the operator should be told.
type exporter struct {
	base                  string
	original, credentials bool

	withToken, withPassword, keptHere, unsourced, views int
	running                                             *importView
}

func (e *exporter) addressOf(feed *feeds.Feed) string {
	request := feed.Settings.Request
	basicOnly := request.Bearer == "" && request.Cookie == "" && len(request.Headers) == 0
	basic := request.Username != "" || request.Password != ""
	switch {
	case !e.original:
		return e.base + "/f/" + feed.ID
	case !basicOnly || (basic && !e.credentials):
		// The publisher's address alone would not work, while ours keeps the feed and tells no secret.
		e.keptHere++
		return e.base + "/f/" + feed.ID
	case basic:
		e.withPassword++
		return strings.Replace(feed.URL, "://", "://"+url.UserPassword(request.Username, request.Password).String()+"@", 1)
	case mask.URL(feed.URL) != feed.URL:
		e.withToken++
	}
	return feed.URL
}

// sourceOf returns the publisher's address that goes beside a proxy address, for an
// empty feedweir to find the feed by. The file is given to readers, so it may hold no secret.
func (e *exporter) sourceOf(feed *feeds.Feed) string {
	switch {
	case e.original:
		return ""
	case feed.Settings.Request.Private() || mask.MayHoldSecret(feed.URL):
		e.unsourced++
		return ""
	default:
		return feed.URL
	}
}

func (e *exporter) notes() (notes []string) {
	if job := e.running; job != nil {
		notes = append(notes, "An import is still running, so up to "+count(job.Items-job.Done, "feed")+" may be missing. Export again when it is done.")
	}
	if e.withPassword > 0 {
		notes = append(notes, "Keep this file secret: it holds the passwords of "+count(e.withPassword, "feed")+".")
	}
	if e.withToken > 0 {
		notes = append(notes, "Addresses are written whole, and those of "+count(e.withToken, "feed")+" may hold a token.")
	}
	if e.keptHere > 0 {
		notes = append(notes, "Credentials are left out, so the feedweir address is given for "+count(e.keptHere, "private feed")+".")
	}
	if e.unsourced > 0 {
		notes = append(notes, "The publisher's address is left out for "+count(e.unsourced, "feed")+" with credentials or a token, which only a backup can bring back.")
	}
	if e.views > 0 {
		notes = append(notes, "The folder "+viewsFolder+" has the feedweir address of "+count(e.views, "view")+", which only a backup can bring back.")
	}
	return notes
}

// asked reads an option that may be written as its bare name.
func asked(query url.Values, name string) bool {
	return query.Has(name) && query.Get(name) != "false" && query.Get(name) != "0"
}

func (s *Server) export(w http.ResponseWriter, r *http.Request) error {
	e := exporter{base: s.base(r), original: asked(r.URL.Query(), "original"), credentials: asked(r.URL.Query(), "credentials")}
	var err error
	if e.running, err = s.runningImport(r.Context()); err != nil {
		return err
	} else if e.running != nil && !isAPI(r) {
		// Nobody reads the comments of a download. That page offers it when it is whole.
		return s.redirect(w, r, "/admin/imports/"+e.running.ID, "")
	}
	var entries []opml.Entry
	for feed, err := range s.store.Feeds.All(r.Context()) {
		if err != nil {
			return err
		}
		if feed.Stray() {
			continue
		}
		entry := opml.Entry{URL: e.addressOf(&feed), Source: e.sourceOf(&feed), Title: titleOf(&feed), SiteURL: siteOf(&feed)}
		if entry.URL == feed.URL {
			entry.Title, entry.SiteURL = feed.Title(), webLink(cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL))
		}
		if len(feed.Settings.Folders) == 0 {
			entries = append(entries, entry)
		}
		for _, entry.Folder = range feed.Settings.Folders {
			entries = append(entries, entry)
		}
	}
	for view, err := range s.store.Views.All(r.Context()) {
		if err != nil {
			return err
		}
		e.views++
		entries = append(entries, opml.Entry{URL: e.base + "/f/" + view.ID, Title: mask.Text(view.Name), Folder: []string{viewsFolder}})
	}
	w.Header().Set("Content-Type", "text/x-opml; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="feedweir.opml"`)
	w.Header()[noticeHeader] = e.notes()
	_ = opml.Write(&patientWriter{to: w}, entries, e.notes()) // it fails only if the client has left
	return nil
}
