package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
	"feedweir/web/internal/words"
)

// offeredSources bounds the folders, and the feeds, that are listed without being chosen. A search finds the rest.
const offeredSources = 50

// A SourcePicker lists the chosen sources of a view, and then others to choose from.
type SourcePicker struct {
	Options []SourceOption
	More    int // found, but not listed
}

// SourceOption is a feed or a folder that a view may take.
type SourceOption struct {
	Field, Value, Label, Note string
	Chosen, Failing           bool
}

func feedOption(feed *feeds.Feed, chosen bool) SourceOption {
	option := SourceOption{"feeds", feed.ID, feed.Title(), feed.Host(), chosen, false}
	if state := feed.State(); slices.Contains(troubledStates(), state) {
		option.Note = string(state)
		option.Failing = true
	}
	if feed.Private() {
		option.Note = "private · " + option.Note
	}
	return option
}

func folderOption(value string, members int, chosen bool) SourceOption {
	return SourceOption{"folders", value, value, "folder of " + words.Count(members, "feed"), chosen, members == 0}
}

// PickSources lists the chosen sources of a view, and those that a search finds.
func (s *ViewService) PickSources(ctx context.Context, search string, chosenFeeds, chosenFolders []string) (*SourcePicker, error) {
	words := searchWords(search)
	q := FeedQuery{words: words[:min(len(words), maxSearchWords)], Sort: "title"}
	found, more, err := s.findSources(ctx, &q, chosenFeeds)
	if err != nil {
		return nil, err
	}
	members, err := s.countMembers(ctx)
	if err != nil {
		return nil, err
	}
	p := new(SourcePicker)
	chosenFolders = slices.Clone(chosenFolders)
	for i, typed := range chosenFolders {
		value := feeds.FormatFolder(feeds.ParseFolder(typed))
		chosenFolders[i] = value
		p.Options = append(p.Options, folderOption(value, members[value], true))
	}
	if err := s.addFeedOptions(ctx, p, chosenFeeds, true); err != nil {
		return nil, err
	}
	folders := slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(value string) bool {
		name := listing.Fold(value)
		return slices.Contains(chosenFolders, value) || slices.ContainsFunc(q.words, func(word string) bool { return word == "" || !strings.Contains(name, word) })
	})
	sortFolders(folders)
	for _, value := range folders[:min(len(folders), offeredSources)] {
		p.Options = append(p.Options, folderOption(value, members[value], false))
	}
	p.More = max(0, len(folders)-offeredSources) + more
	return p, s.addFeedOptions(ctx, p, found, false)
}

func (s *ViewService) addFeedOptions(ctx context.Context, p *SourcePicker, ids []string, chosen bool) error {
	for _, id := range ids {
		switch feed, err := s.store.Feeds.Get(ctx, id); {
		case errors.Is(err, db.ErrNotFound), errors.Is(err, db.ErrDamaged):
			p.Options = append(p.Options, SourceOption{"feeds", id, "A feed that is no longer here", "removed", chosen, true})
		case err != nil:
			return err
		default:
			p.Options = append(p.Options, feedOption(&feed, chosen))
		}
	}
	return nil
}

// findSources returns the first feeds by title that a search finds beside the chosen ones, and how many more it finds.
func (s *ViewService) findSources(ctx context.Context, q *FeedQuery, chosen []string) (ids []string, more int, _ error) {
	found, err := s.Search.findFeeds(ctx, q, offeredSources+len(chosen))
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
		if feed, err := s.store.Feeds.Get(ctx, id); err == nil && !feed.IsView() && !feed.IsMerged() && q.search().Finds(listing.ItemOf(&feed)) {
			more--
		}
	}
	return ids, max(0, more), nil
}

// countMembers counts the feeds in and under each folder, by its name.
func (s *ViewService) countMembers(ctx context.Context) (map[string]int, error) {
	folders, err := s.store.Listing.Folders(ctx, 0)
	members := map[string]int{}
	for _, folder := range folders {
		members[feeds.FormatFolder(folder.Path)] = folder.Feeds
	}
	return members, err
}
