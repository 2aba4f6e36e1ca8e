package service

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"feedweir/store/db"

	"feedweir/store/feeds"
	"feedweir/web/internal/mask"
	"feedweir/web/internal/opml"
	"feedweir/web/internal/words"
)

// viewsFolder keeps views apart from the feeds whose entries they repeat.
const viewsFolder = "Views"

// An exporter chooses each feed's address, and counts what the operator should be told.
type exporter struct {
	base                  string
	original, credentials bool

	withToken, withPassword, keptHere, unsourced, views int
	running                                             *Import
}

func (e *exporter) addressOf(feed *feeds.Feed) string {
	request := feed.Settings.Request
	basicOnly := request.Bearer == "" && request.Cookie == "" && len(request.Headers) == 0
	basic := request.Username != "" || request.Password != ""
	switch {
	case !e.original:
		return e.base + "/f/" + feed.OperatorAddress()
	case !basicOnly || (basic && !e.credentials):
		// The publisher's address alone would not work, while ours keeps the feed and tells no secret.
		e.keptHere++
		return e.base + "/f/" + feed.OperatorAddress()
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
	case feed.Private() || mask.MayHoldSecret(feed.URL):
		e.unsourced++
		return ""
	default:
		return feed.URL
	}
}

func (e *exporter) notes() (notes []string) {
	if job := e.running; job != nil {
		notes = append(notes, "An import is still running, so up to "+words.Count(job.Items-job.Done, "feed")+" may be missing. Export again when it is done.")
	}
	if e.withPassword > 0 {
		notes = append(notes, "Keep this file secret: it holds the passwords of "+words.Count(e.withPassword, "feed")+".")
	}
	if e.withToken > 0 {
		notes = append(notes, "Addresses are written whole, and those of "+words.Count(e.withToken, "feed")+" may hold a token.")
	}
	if e.keptHere > 0 {
		notes = append(notes, "Credentials are left out, so the feedweir address is given for "+words.Count(e.keptHere, "private feed")+".")
	}
	if e.unsourced > 0 {
		notes = append(notes, "The publisher's address is left out for "+words.Count(e.unsourced, "feed")+" with credentials or a token, which only a backup can bring back.")
	}
	if e.views > 0 {
		notes = append(notes, "The folder "+viewsFolder+" has the feedweir address of "+words.Count(e.views, "view")+", which only a backup can bring back.")
	}
	return notes
}

// ExportOptions choose the addresses of an export.
type ExportOptions struct {
	Original    bool `form:"original" doc:"Give the publishers' addresses in place of proxy addresses."`
	Credentials bool `form:"credentials" doc:"With original, put user names and passwords into them."`
}

// An Export is a list of all feeds and views, with what the operator should know of it.
type Export struct {
	Entries []opml.Entry
	Notes   []string
}

// Export holds something of every feed in memory, so its caller takes a turn.
func (s *ImportService) Export(ctx context.Context, options ExportOptions) (*Export, error) {
	e := exporter{base: s.Base(ctx), original: options.Original, credentials: options.Credentials}
	var err error
	e.running, err = s.Running(ctx)
	if err != nil {
		return nil, err
	}
	var entries []opml.Entry
	for feed, err := range s.store.Feeds.All(ctx) {
		if err != nil {
			return nil, err
		}
		if feed.Stray() {
			continue
		}
		entry := opml.Entry{URL: e.addressOf(&feed), Source: e.sourceOf(&feed), Title: TitleOf(&feed), SiteURL: siteOf(&feed)}
		if entry.URL == feed.URL {
			entry.Title = feed.Title()
			entry.SiteURL = webLink(cmp.Or(feed.Settings.SiteURL, feed.Edition.SiteURL))
		}
		if len(feed.Settings.Folders) == 0 {
			entries = append(entries, entry)
		}
		for _, entry.Folder = range feed.Settings.Folders {
			entries = append(entries, entry)
		}
	}
	for view, err := range s.store.Views.All(ctx) {
		if err != nil {
			return nil, err
		}
		feed, err := s.store.Feeds.Get(ctx, view.ID)
		if errors.Is(err, db.ErrNotFound) || errors.Is(err, db.ErrDamaged) {
			continue
		} else if err != nil {
			return nil, err
		}
		e.views++
		entries = append(entries, opml.Entry{URL: e.base + "/f/" + feed.OperatorAddress(), Title: mask.Text(view.Name), Folder: []string{viewsFolder}})
	}
	return &Export{entries, e.notes()}, nil
}
