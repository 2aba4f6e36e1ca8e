package service

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/web/internal/opml"
	"feedweir/web/internal/words"
)

// viewsFolder keeps views apart from the feeds whose entries they repeat.
const viewsFolder = "Views"

// An exporter chooses each feed's address, and counts what the operator should be told.
type exporter struct {
	base                  string
	original, credentials bool

	public, private, withPassword, keptHere, unsourced, views int
	running                                                   *Import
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
	case feed.Private():
		e.private++
	}
	return feed.URL
}

// sourceOf returns the publisher's address that goes beside a proxy address, for an
// empty feedweir to find the feed by. The file is given to readers, so it tells nothing of a private feed.
func (e *exporter) sourceOf(feed *feeds.Feed) string {
	switch {
	case e.original:
		return ""
	case feed.Private():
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
	if e.private > 0 {
		notes = append(notes, "Keep this file secret: it holds the addresses of "+words.Count(e.private, "private feed")+".")
	}
	if e.public > 0 {
		notes = append(notes, "It has the publisher's whole address for "+words.Count(e.public, "public feed")+". Make private any that may hold a token.")
	}
	if e.keptHere > 0 {
		notes = append(notes, "Credentials are left out, so the feedweir address is given for "+words.Count(e.keptHere, "private feed")+".")
	}
	if e.unsourced > 0 {
		notes = append(notes, "The publisher's address is left out for "+words.Count(e.unsourced, "private feed")+", which only a backup can bring back.")
	}
	if e.views > 0 {
		notes = append(notes, "The folder "+viewsFolder+" has the feedweir address of "+words.Count(e.views, "view")+", which only a backup can bring back.")
	}
	return notes
}

// ExportOptions choose the addresses of an export.
type ExportOptions struct {
	Original    bool   `form:"original" doc:"Give the publishers' addresses in place of proxy addresses."`
	Credentials bool   `form:"credentials" doc:"With original, put user names and passwords into them."`
	Key         string `form:"key" doc:"A key's id. Gives only that key's feeds, at its own addresses, or with original at the URLs that it supplied."`
}

// An Export is a list of all feeds and views, with what the operator should know of it.
type Export struct {
	Entries []opml.Entry
	Notes   []string
}

// Export holds something of every feed in memory, so its caller takes a turn.
func (s *ImportService) Export(ctx context.Context, options ExportOptions) (*Export, error) {
	if options.Key != "" {
		return s.exportKey(ctx, options)
	}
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
		if !feed.Private() {
			e.public++
		}
		entry := opml.Entry{URL: e.addressOf(&feed), Source: e.sourceOf(&feed), Title: feed.Title(), SiteURL: siteOf(&feed)}
		if feed.Private() && strings.HasPrefix(entry.URL, e.base+"/f/") {
			// The address can be replaced if the file leaks, but a token in a title or a link cannot.
			entry.Title = feed.ShownTitle()
			entry.SiteURL = feeds.OriginOf(entry.SiteURL)
		}
		entries = appendFiled(entries, entry, feed.Settings.Folders)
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
		entries = append(entries, opml.Entry{URL: e.base + "/f/" + feed.OperatorAddress(), Title: view.Name, Folder: []string{viewsFolder}})
	}
	return &Export{entries, e.notes()}, nil
}

// appendFiled adds an entry once for each of its folders.
func appendFiled(entries []opml.Entry, entry opml.Entry, folders [][]string) []opml.Entry {
	if len(folders) == 0 {
		return append(entries, entry)
	}
	for _, folder := range folders {
		entry.Folder = folder
		entries = append(entries, entry)
	}
	return entries
}

// exportKey makes a file to hand to a key's holder, so it has only what that key may know.
func (s *ImportService) exportKey(ctx context.Context, options ExportOptions) (*Export, error) {
	if options.Credentials {
		return nil, Invalid("a key's export holds no credentials")
	}
	key, err := s.store.Accounts.Key(ctx, words.Shorten(tidyName(options.Key), 100))
	if errors.Is(err, db.ErrNotFound) {
		return nil, &Problem{Status: http.StatusNotFound, Detail: "no key has that id; give the key's id, not its secret"}
	} else if err != nil {
		return nil, err
	}
	var export Export
	for pass, err := range s.store.Access.Passes(ctx, key.ID) {
		if err != nil {
			return nil, err
		}
		feed := &pass.Feed
		if feed.Stray() {
			continue
		}
		entry := opml.Entry{URL: s.proxyURL(ctx, pass.Address), Title: feed.PublishersTitle(), SiteURL: webLink(feed.Edition.SiteURL)}
		if key.Given(feed) {
			entry.Title = feed.ShownTitle()
		}
		if options.Original && pass.Grant != nil && !feed.Private() {
			entry.URL = pass.Grant.URL
		}
		export.Entries = appendFiled(export.Entries, entry, key.FoldersOf(feed))
	}
	return &export, nil
}
