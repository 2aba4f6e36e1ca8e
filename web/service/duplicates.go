package service

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// DuplicateService finds feeds that look like one, and merges them.
type DuplicateService struct{ *Service }

// A Likeness is why feeds look like one.
type Likeness string

const (
	sameAddress Likeness = "address"
	sameSelf    Likeness = "self"
	sameEntries Likeness = "entries"
)

// comparedEntries is few, as a site's RSS and Atom feeds often differ in length.
const comparedEntries = 5

// A DuplicateGroup is feeds that look like one. The best one to keep is first.
type DuplicateGroup struct {
	Reason Likeness      `json:"reason" enum:"address,self,entries"`
	Feeds  []FeedSummary `json:"feeds"`
}

// traits lists the feeds that share each trait. It holds hashes, so that 100,000 feeds cost little.
type traits struct {
	seed  maphash.Seed
	feeds map[uint64][]string
}

func newTraits() traits { return traits{maphash.MakeSeed(), map[uint64][]string{}} }

// note keeps apart feeds with different credentials, as those see different things.
func (t traits) note(feed *feeds.Feed, trait string) {
	key := maphash.Comparable(t.seed, [2]string{feed.Settings.Request.Identity(), trait})
	if ids := t.feeds[key]; trait != "" && !feed.Stray() && (len(ids) == 0 || ids[len(ids)-1] != feed.ID) {
		t.feeds[key] = append(ids, feed.ID)
	}
}

// shared returns the groups of more than one feed, in a steady order.
func (t traits) shared() [][]string {
	groups := slices.DeleteFunc(slices.Collect(maps.Values(t.feeds)), func(ids []string) bool { return len(ids) < 2 })
	slices.SortFunc(groups, slices.Compare)
	return groups
}

// resourceOf leaves out what seldom tells two addresses apart.
func resourceOf(address string) string {
	_, rest, _ := strings.Cut(address, "://")
	return strings.TrimSuffix(strings.TrimPrefix(rest, "www."), "/")
}

// A likeFeeds is a DuplicateGroup before its feeds are read.
type likeFeeds struct {
	reason Likeness
	ids    []string // in order
}

// findDuplicates returns the surest groups first.
func (s *DuplicateService) findDuplicates(ctx context.Context) (groups []likeFeeds, _ error) {
	addresses := newTraits()
	selves := newTraits()
	hints := newTraits()
	for feed, err := range s.store.Feeds.All(ctx) {
		if err != nil {
			return nil, err
		}
		addresses.note(&feed, resourceOf(feed.URL))
		selves.note(&feed, resourceOf(feed.URL))
		selves.note(&feed, resourceOf(feed.Edition.Self))
		if feed.Edition.Entries > 0 {
			hints.note(&feed, feed.Edition.Title)
			hints.note(&feed, feed.Edition.LastNew.String())
		}
	}
	entries, err := s.compareEntries(ctx, hints)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	list := func(reason Likeness, found traits) {
		for _, ids := range found.shared() {
			if key := strings.Join(ids, ""); !listed[key] {
				listed[key] = true
				groups = append(groups, likeFeeds{reason, ids})
			}
		}
	}
	list(sameAddress, addresses)
	list(sameEntries, entries)
	list(sameSelf, selves)
	return groups, nil
}

// compareEntries reads the entries of only those feeds that share a hint with another.
func (s *DuplicateService) compareEntries(ctx context.Context, hints traits) (traits, error) {
	entries := newTraits()
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(hints.shared()...)))) {
		feed, err := s.store.Feeds.Get(ctx, id)
		if errors.Is(err, db.ErrNotFound) {
			continue
		} else if err != nil {
			return entries, err
		}
		headlines, err := s.store.History.Headlines(ctx, id)
		if err != nil {
			return entries, err
		}
		var newest []string
		for _, h := range headlines[:min(len(headlines), comparedEntries)] {
			// A date outlasts a move to another host, which a link does not.
			mark := resourceOf(h.Link)
			if !h.Post.Dated.IsZero() {
				mark = fmt.Sprint(h.Post.Dated.Unix())
			}
			newest = append(newest, h.Title+"\n"+mark)
		}
		slices.Sort(newest)
		entries.note(&feed, strings.TrimSpace(strings.Join(newest, "\n")))
	}
	return entries, nil
}

// MaxGroup is how many feeds are merged at once. It also bounds a page, should a site give thousands of feeds one self link.
const MaxGroup = 12

// DuplicateList is one page of groups.
type DuplicateList struct {
	Paging
	Groups []DuplicateGroup `json:"duplicates"`
}

// List holds something of every feed in memory, so its caller takes a turn.
func (s *DuplicateService) List(ctx context.Context, request PageRequest) (list DuplicateList, err error) {
	list.Paging, err = request.check()
	if err != nil {
		return list, err
	}
	groups, err := s.findDuplicates(ctx)
	if err != nil {
		return list, err
	}
	list.Groups = []DuplicateGroup{}
	for _, group := range cut(&list.Paging, groups) {
		feeds, err := s.BestFirst(ctx, group.ids[:min(len(group.ids), MaxGroup)])
		if err != nil {
			return list, err
		}
		list.Groups = append(list.Groups, DuplicateGroup{group.reason, feeds})
	}
	return list, nil
}
