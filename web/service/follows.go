package service

import (
	"context"
	"time"

	"feedweir/store/access"
	"feedweir/store/feeds"
	"feedweir/web/internal/words"
)

// FollowService has the actions of a key with the follow scope. Nothing here may
// look at a feed itself, as the result or an error could tell of other keys.
type FollowService struct{ *Service }

// A Follow is all that a key is told of one of its subscriptions.
type Follow struct {
	Name     string             `json:"name"`
	URL      string             `json:"url" doc:"As it was supplied, without a user name and password."`
	Added    time.Time          `json:"added"`
	State    access.FollowState `json:"state" enum:"pending,ready,failing,gone,ended" doc:"It has ended if the operator removed the feed, or made it private."`
	FeedID   string             `json:"feed_id,omitempty" doc:"The data.feed.id of its events."`
	ProxyURL string             `json:"proxy_url,omitempty" doc:"The key's own address for the feed."`
	Title    string             `json:"title,omitempty"`
	Problem  string             `json:"problem,omitempty"`
}

func (s *FollowService) view(ctx context.Context, status *access.FollowStatus) Follow {
	follow := Follow{
		Name: status.Name, URL: status.URL, Added: status.Added, State: status.State,
		FeedID: status.Address, Title: status.Title, Problem: status.Problem,
	}
	if status.Address != "" {
		follow.ProxyURL = s.proxyURL(ctx, status.Address)
	}
	return follow
}

// Put makes a key follow a URL under a name. To repeat it changes nothing.
func (s *FollowService) Put(ctx context.Context, keyID, name, typed string) (_ Follow, created bool, _ error) {
	address, err := feeds.ParseAddress(typed)
	if err != nil {
		return Follow{}, false, err
	}
	status, created, err := s.store.Access.PutFollow(ctx, keyID, name, address)
	return s.view(ctx, &status), created, err
}

// Get returns one of a key's follows.
func (s *FollowService) Get(ctx context.Context, keyID, name string) (Follow, error) {
	status, err := s.store.Access.Follow(ctx, keyID, name)
	return s.view(ctx, &status), err
}

// Remove ends one of a key's follows.
func (s *FollowService) Remove(ctx context.Context, keyID, name string) error {
	return s.store.Access.DeleteFollow(ctx, keyID, name)
}

// A FollowListRequest chooses a page of follows.
type FollowListRequest struct {
	After string `form:"after" doc:"The last name of the page before."`
	Limit *int   `form:"limit" minimum:"1" maximum:"1000" default:"100"`
}

// A FollowList is a page of follows, in the order of their names.
type FollowList struct {
	Follows []Follow `json:"follows"`
	Next    string   `json:"next" doc:"The name to go on after."`
	More    bool     `json:"more"`
}

// List returns a page of a key's follows.
func (s *FollowService) List(ctx context.Context, keyID string, request FollowListRequest) (FollowList, error) {
	limit := 100
	if request.Limit != nil {
		limit = *request.Limit
	}
	if limit < 1 || limit > MaxPerPage {
		return FollowList{}, Invalid("limit must be a whole number from 1 to %s", words.Number(MaxPerPage))
	}
	if request.After != "" && access.CheckName(request.After) != nil {
		return FollowList{}, Invalid("after must be the name of a follow")
	}
	found, err := s.store.Access.Follows(ctx, keyID, request.After, limit+1)
	list := FollowList{Follows: []Follow{}, Next: request.After, More: len(found) > limit}
	for _, status := range found[:min(len(found), limit)] {
		list.Follows = append(list.Follows, s.view(ctx, &status))
		list.Next = status.Name
	}
	return list, err
}
