package web

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// offeredSources bounds the folders, and the feeds, that are listed without being chosen. A search finds the rest.
const offeredSources = 50

// A sourcePicker lists the chosen sources of a view, and then others to choose from.
type sourcePicker struct {
	Options []sourceOption
	More    int // found, but not listed
}

type sourceOption struct {
	Field, Value, Label, Note string
	Chosen, Failing           bool
}

func feedOption(feed *feeds.Feed, chosen bool) sourceOption {
	option := sourceOption{"feeds", feed.ID, titleOf(feed), feed.Host(), chosen, false}
	if state := feed.State(); state == feeds.StateFailing || state == feeds.StateGone || state == feeds.StatePaused {
		option.Note, option.Failing = string(state), true
	}
	return option
}

func folderOption(value string, members int, chosen bool) sourceOption {
	return sourceOption{"folders", value, parseFolderValue(value).String(), "folder of " + count(members, "feed"), chosen, members == 0}
}

// pickSources lists what a view's form has chosen, and what its search finds.
func (s *Server) pickSources(ctx context.Context, form url.Values) (*sourcePicker, error) {
	words := strings.Fields(listing.Fold(form.Get("find")))
	q := feedQuery{words: words[:min(len(words), maxSearchWords)], Sort: "title"}
	found, more, err := s.findSources(ctx, &q, form["feeds"])
	if err != nil {
		return nil, err
	}
	members, err := s.countMembers(ctx)
	if err != nil {
		return nil, err
	}
	p := new(sourcePicker)
	for _, value := range form["folders"] {
		p.Options = append(p.Options, folderOption(value, members[value], true))
	}
	if err := s.addFeedOptions(ctx, p, form["feeds"], true); err != nil {
		return nil, err
	}
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(value string) bool {
		name := listing.Fold(parseFolderValue(value).String())
		return slices.Contains(form["folders"], value) || slices.ContainsFunc(q.words, func(word string) bool { return !strings.Contains(name, word) })
	})
	sortFolders(folders)
	for _, value := range folders[:min(len(folders), offeredSources)] {
		p.Options = append(p.Options, folderOption(value, members[value], false))
	}
	p.More = max(0, len(folders)-offeredSources) + more
	return p, s.addFeedOptions(ctx, p, found, false)
}

func (s *Server) addFeedOptions(ctx context.Context, p *sourcePicker, ids []string, chosen bool) error {
	for _, id := range ids {
		switch feed, err := s.store.Feeds.Get(ctx, id); {
		case errors.Is(err, db.ErrNotFound), errors.Is(err, db.ErrDamaged):
			p.Options = append(p.Options, sourceOption{"feeds", id, "A feed that is no longer here", "removed", chosen, true})
		case err != nil:
			return err
		default:
			p.Options = append(p.Options, feedOption(&feed, chosen))
		}
	}
	return nil
}

// findSources returns the first feeds by title that a search finds beside the chosen ones, and how many more it finds.
func (s *Server) findSources(ctx context.Context, q *feedQuery, chosen []string) (ids []string, more int, _ error) {
	found, err := s.findFeeds(ctx, q, offeredSources+len(chosen))
	if err != nil {
		return nil, 0, err
	}
	chosen = slices.Compact(slices.Sorted(slices.Values(chosen)))
	ids = slices.DeleteFunc(found.first, func(id string) bool { return slices.Contains(chosen, id) })
	ids = ids[:min(len(ids), offeredSources)]
	if len(ids) < offeredSources {
		return ids, 0, nil
	}
	more = found.total(q) - len(ids)
	for _, id := range chosen {
		if feed, err := s.store.Feeds.Get(ctx, id); err == nil && !feed.IsView() && !feed.IsMerged() && q.search().Finds(listing.CardOf(&feed)) {
			more--
		}
	}
	return ids, max(0, more), nil
}

// countMembers counts the feeds in and under each folder, by its FormValue.
func (s *Server) countMembers(ctx context.Context) (map[string]int, error) {
	folders, err := s.store.Listing.Folders(ctx, 0)
	members := map[string]int{}
	for _, folder := range folders {
		members[folderPath(folder.Path).FormValue()] = folder.Feeds
	}
	return members, err
}
