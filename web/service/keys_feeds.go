package service

import (
	"context"
	"time"

	"feedweir/store/access"
)

// A Use is how a key came by a feed. With neither field it was given the feed.
type Use struct {
	LastRead time.Time `json:"last_read,omitzero" doc:"When the key last read the feed, to the day."`
	Follows  []string  `json:"follows,omitempty" doc:"The names under which the key follows it."`
}

func useOf(grant *access.Grant) Use {
	if grant == nil {
		return Use{}
	}
	return Use{grant.LastRead, grant.Follows}
}

// A KeyFeed is a feed that a key reads or follows.
type KeyFeed struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	URL      string `json:"url" doc:"As the key supplied it."`
	ProxyURL string `json:"proxy_url" doc:"The key's own address."`
	Use
}

// A KeyFeedList is one page of them.
type KeyFeedList struct {
	Paging
	Feeds []KeyFeed `json:"feeds"`
}

// Feeds returns a page of the feeds that a key reads or follows, in the order of their ids.
func (s *KeyService) Feeds(ctx context.Context, id string, request PageRequest) (KeyFeedList, error) {
	paging, err := request.check()
	if err != nil {
		return KeyFeedList{}, err
	}
	key, err := s.store.Accounts.Key(ctx, id)
	if err != nil {
		return KeyFeedList{}, err
	}
	all := []KeyFeed{}
	for pass, err := range s.store.Access.Granted(ctx, &key) {
		if err != nil {
			return KeyFeedList{}, err
		}
		if pass.Grant != nil {
			all = append(all, KeyFeed{pass.Feed.ID, TitleOf(&pass.Feed), pass.Grant.URL, s.proxyURL(ctx, pass.Address), useOf(pass.Grant)})
		}
	}
	page := cut(&paging, all)
	return KeyFeedList{paging, page}, nil
}
