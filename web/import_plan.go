package web

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"net/http"
	"slices"

	"feedweir/store"
	"feedweir/web/internal/mask"
	"feedweir/web/internal/opml"
)

// readUpload returns the body, or of a multipart form the first field that is filled in.
func readUpload(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	const formOverhead = 64 << 10
	tooLarge := &problem{http.StatusRequestEntityTooLarge, "the list is larger than " + byteSize(opml.MaxSize)}
	if r.ContentLength > opml.MaxSize+formOverhead {
		return nil, tooLarge
	}
	r.Body = http.MaxBytesReader(w, r.Body, opml.MaxSize+formOverhead)
	var raw []byte
	var err error
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "multipart/form-data" {
		raw, err = firstFilledPart(r)
	} else {
		raw, err = io.ReadAll(r.Body)
	}
	if len(raw) > opml.MaxSize {
		return nil, tooLarge
	} else if err != nil {
		return nil, unreadable(err)
	}
	return raw, nil
}

func firstFilledPart(r *http.Request) (raw []byte, _ error) {
	parts, err := r.MultipartReader()
	for err == nil && len(raw) == 0 {
		var part io.Reader
		if part, err = parts.NextPart(); err == nil {
			raw, err = io.ReadAll(part)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return raw, err
}

// An importPlan has one item for each feed of a list, however often it stands there.
type importPlan struct {
	items []store.ImportItem
	skips []store.Skip
	index map[target]int // into items
}

func (s *Server) planImport(r *http.Request, entries []opml.Entry) (importPlan, error) {
	plan := importPlan{index: map[target]int{}}
	for _, entry := range entries {
		cause := entry.Problem
		if cause == "" {
			t, err := s.resolve(r, entry.URL)
			switch {
			case errors.Is(err, store.ErrBadAddress):
				cause = err.Error()
			case err != nil:
				return plan, err
			default:
				cause = plan.add(t, entry)
			}
		}
		if cause != "" {
			plan.skips = append(plan.skips, store.Skip{Line: entry.Line, Name: cmp.Or(mask.Text(tidyName(entry.Title)), store.HostOf(entry.URL)), Cause: cause})
		}
	}
	if len(plan.items) == 0 && len(plan.skips) > 0 {
		return plan, invalid("no line of the file names a usable feed; line %d: %s", plan.skips[0].Line, plan.skips[0].Cause)
	}
	for i, item := range plan.items {
		if len(item.Folders) == 1 && len(item.Folders[0]) == 0 {
			plan.items[i].Folders = nil // the top level is a place only beside others
		}
	}
	return plan, nil
}

// add returns a cause if the entry adds nothing.
func (p *importPlan) add(t target, entry opml.Entry) (cause string) {
	folder := make([]string, len(entry.Folder))
	for i, name := range entry.Folder {
		folder[i] = cmp.Or(tidyName(name), "?")
	}
	i, seen := p.index[t]
	if !seen {
		i, p.index[t] = len(p.items), len(p.items)
		p.items = append(p.items, store.ImportItem{Line: entry.Line, FeedID: t.feedID, Address: t.address})
	}
	item := &p.items[i]
	item.Title = cmp.Or(item.Title, tidyName(entry.Title))
	if item.SiteURL == "" && len(entry.SiteURL) <= store.MaxURLLength {
		item.SiteURL = webLink(entry.SiteURL)
	}
	switch {
	case slices.ContainsFunc(item.Folders, func(filed []string) bool { return slices.Equal(filed, folder) }):
		return "it repeats the feed of line " + number(item.Line)
	case len(item.Folders) == maxFolders:
		return "the feed is in " + count(maxFolders, "folder") + " already"
	}
	item.Folders = append(item.Folders, folder)
	return ""
}
