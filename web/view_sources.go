package web

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"feedweir/store"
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

func feedOption(feed *store.Feed, chosen bool) sourceOption {
	option := sourceOption{"feeds", feed.ID, titleOf(feed), feed.Host(), chosen, false}
	if state := feed.State(); state == store.StateFailing || state == store.StateGone || state == store.StatePaused {
		option.Note, option.Failing = string(state), true
	}
	return option
}

func folderOption(value string, members int, chosen bool) sourceOption {
	return sourceOption{"folders", value, parseFolderValue(value).String(), "folder of " + count(members, "feed"), chosen, members == 0}
}

// pickSources lists what a view's form has chosen, and what its search finds.
func (s *Server) pickSources(ctx context.Context, form url.Values) (*sourcePicker, error) {
	words := strings.Fields(fold(form.Get("find")))
	q := feedQuery{words: words[:min(len(words), maxSearchWords)]}
	found, members, err := s.findSources(ctx, &q, form["feeds"])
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
		name := fold(parseFolderValue(value).String())
		return slices.Contains(form["folders"], value) || slices.ContainsFunc(q.words, func(word string) bool { return !strings.Contains(name, word) })
	})
	sortFolders(folders)
	for _, value := range folders[:min(len(folders), offeredSources)] {
		p.Options = append(p.Options, folderOption(value, members[value], false))
	}
	p.More = max(0, len(folders)-offeredSources) + max(0, len(found)-offeredSources)
	return p, s.addFeedOptions(ctx, p, found[:min(len(found), offeredSources)], false)
}

func (s *Server) addFeedOptions(ctx context.Context, p *sourcePicker, ids []string, chosen bool) error {
	for _, id := range ids {
		switch feed, err := s.store.Feed(ctx, id); {
		case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDamaged):
			p.Options = append(p.Options, sourceOption{"feeds", id, "A feed that is no longer here", "removed", chosen, true})
		case err != nil:
			return err
		default:
			p.Options = append(p.Options, feedOption(&feed, chosen))
		}
	}
	return nil
}

// findSources returns the feeds that a search finds beside the chosen ones, by
// title, and counts the feeds in and under each folder, by its FormValue.
func (s *Server) findSources(ctx context.Context, q *feedQuery, chosen []string) (ids []string, members map[string]int, _ error) {
	var keys []sortKey
	members = map[string]int{}
	chosen = slices.Sorted(slices.Values(chosen))
	for feed, err := range s.store.Feeds(ctx) {
		if err != nil {
			return nil, nil, err
		}
		var within []string
		for _, folder := range feed.Settings.Folders {
			for depth := range folder {
				if value := folderPath(folder[:depth+1]).FormValue(); !slices.Contains(within, value) {
					within = append(within, value)
					members[value]++
				}
			}
		}
		if _, taken := slices.BinarySearch(chosen, feed.ID); !taken && !feed.Stray() && q.finds(&feed) {
			keys = append(keys, sortKey{title: store.SortKey(feed.Title()), id: feed.ID})
		}
	}
	slices.SortFunc(keys, sortKey.compare)
	for _, key := range keys {
		ids = append(ids, key.id)
	}
	return ids, members, nil
}
