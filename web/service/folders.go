package service

import (
	"context"
	"encoding/json"
	"slices"

	"feedweir/store/feeds"
	"feedweir/store/feeds/listing"
)

// A FolderText names a folder, as "News / Local". It may also be given as a feed's settings have it, as a list of names.
type FolderText string

// UnmarshalJSON takes a text or a list.
func (f *FolderText) UnmarshalJSON(text []byte) error {
	var path []string
	if json.Unmarshal(text, &path) == nil {
		*f = FolderText(feeds.FormatFolder(path))
		return nil
	}
	return json.Unmarshal(text, (*string)(f))
}

func folderTexts(folders [][]string) []FolderText {
	texts := []FolderText{}
	for _, folder := range folders {
		texts = append(texts, FolderText(feeds.FormatFolder(folder)))
	}
	return texts
}

func parseFolderTexts[Text ~string](texts []Text) (folders [][]string, _ error) {
	if len(texts) > maxNamed {
		return nil, AtField("folders", Invalid("at most %d folders may be named", maxNamed))
	}
	for _, text := range texts {
		folder := feeds.ParseFolder(tidyName(string(text)))
		if len(folder) == 0 {
			return nil, AtField("folders", Invalid("a folder needs a name, like News or News / Local"))
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// FolderWarnings tells of those of a key's or a webhook's folders that give it no feed.
func (s *SearchService) FolderWarnings(ctx context.Context, texts []FolderText) (warnings []string, _ error) {
	// Looking for a public feed takes a search of the list, so it is bounded.
	const searched, sampled = 10, 100
	if len(texts) == 0 {
		return nil, nil
	}
	existing, err := s.store.Listing.Folders(ctx, 0)
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		wanted := feeds.ParseFolder(string(text))
		if !slices.ContainsFunc(existing, func(folder listing.Folder) bool { return feeds.Within(folder.Path, wanted) }) {
			warnings = append(warnings, "No feed is in the folder “"+string(text)+"”.")
			continue
		}
		if i >= searched {
			continue
		}
		found, err := s.findFeeds(ctx, &FeedQuery{FeedFilter: FeedFilter{Folder: string(text)}}, sampled)
		if err != nil {
			return nil, err
		}
		isPublic := func(id string) bool {
			feed, err := s.store.Feeds.Get(ctx, id)
			return err != nil || !feed.Private() // a feed that cannot be read is no ground for a warning
		}
		if len(found.first) < sampled && !slices.ContainsFunc(found.first, isPublic) {
			warnings = append(warnings, "Every feed in the folder “"+string(text)+"” is private, and a folder gives only public ones.")
		}
	}
	return warnings, nil
}
