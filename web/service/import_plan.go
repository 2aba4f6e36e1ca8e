package service

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	"feedweir/store/feeds"
	"feedweir/store/feeds/imports"
	"feedweir/web/internal/opml"
	"feedweir/web/internal/words"
)

// An ImportPlan has one item for each feed of a list, however often it stands there.
type ImportPlan struct {
	items []imports.ImportItem
	skips []imports.Skip
	index map[target]int // into items
}

// Plan reads OPML or a list of addresses, and stores nothing.
func (s *ImportService) Plan(ctx context.Context, list []byte) (ImportPlan, error) {
	entries, err := readList(list)
	if err != nil {
		return ImportPlan{}, err
	}
	return s.plan(ctx, entries)
}

func readList(list []byte) ([]opml.Entry, error) {
	if len(list) > opml.MaxSize {
		return nil, &Problem{Status: http.StatusRequestEntityTooLarge, Detail: "the list is larger than " + words.Bytes(opml.MaxSize)}
	}
	entries, err := opml.Read(list)
	if err != nil {
		return nil, Invalid("%s", err)
	}
	return entries, nil
}

func (s *ImportService) plan(ctx context.Context, entries []opml.Entry) (ImportPlan, error) {
	plan := ImportPlan{index: map[target]int{}}
	for _, entry := range entries {
		cause := entry.Problem
		if cause == "" {
			t, err := s.resolveEntry(ctx, entry)
			switch {
			case errors.Is(err, feeds.ErrBadAddress):
				cause = err.Error()
			case err != nil:
				return plan, err
			default:
				cause = plan.add(t, entry)
			}
		}
		if cause != "" {
			plan.skips = append(plan.skips, imports.Skip{Line: entry.Line, Name: cmp.Or(feeds.HostsOnly(tidyName(entry.Title)), feeds.HostOf(entry.URL)), Cause: cause})
		}
	}
	if len(plan.items) == 0 && len(plan.skips) > 0 {
		return plan, Invalid("no line of the list names a usable feed; line %d: %s", plan.skips[0].Line, plan.skips[0].Cause)
	}
	for i, item := range plan.items {
		if len(item.Folders) == 1 && len(item.Folders[0]) == 0 {
			plan.items[i].Folders = nil // the top level is a place only beside others
		}
	}
	return plan, nil
}

// resolveEntry takes an entry of our own export for both a feed's id and its
// address, so that a feedweir that lacks the feed adds it under the id that readers have.
func (s *ImportService) resolveEntry(ctx context.Context, entry opml.Entry) (target, error) {
	if id := canonicalPath.FindStringSubmatch(entry.URL); id != nil && !feeds.IsView(id[1]) && entry.Source != "" {
		if source, err := s.resolve(ctx, entry.Source); err == nil && source.feedID == "" {
			return target{id[1], source.address}, nil
		}
	}
	return s.resolve(ctx, entry.URL)
}

// add returns a cause if the entry adds nothing.
func (p *ImportPlan) add(t target, entry opml.Entry) (cause string) {
	folder := make([]string, len(entry.Folder))
	for i, name := range entry.Folder {
		folder[i] = cmp.Or(tidyName(name), "?")
	}
	folder = feeds.CleanFolder(folder)
	i, seen := p.index[t]
	if !seen {
		i = len(p.items)
		p.index[t] = len(p.items)
		p.items = append(p.items, imports.ImportItem{Line: entry.Line, FeedID: t.feedID, Address: t.address})
	}
	item := &p.items[i]
	item.Title = cmp.Or(item.Title, tidyName(entry.Title))
	if item.SiteURL == "" && len(entry.SiteURL) <= feeds.MaxURLLength {
		item.SiteURL = webLink(entry.SiteURL)
	}
	switch {
	case slices.ContainsFunc(item.Folders, func(filed []string) bool { return slices.Equal(filed, folder) }):
		return "it repeats the feed of line " + words.Number(item.Line)
	case len(item.Folders) == maxFolders:
		return "the feed is in " + words.Count(maxFolders, "folder") + " already"
	}
	item.Folders = append(item.Folders, folder)
	return ""
}
