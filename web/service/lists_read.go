package service

import (
	"context"
	"errors"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/feeds/lists"
	"feedweir/store/work"
	"feedweir/web/internal/opml"
)

func (s *ListService) fetching() work.Queue[lists.List] {
	return work.Queue[lists.List]{
		Name: "fetch lists", Topic: lists.Topic, Width: 2, NextDue: s.store.Lists.NextDue, Claim: s.store.Lists.Claim,
		Do: func(ctx context.Context, list lists.List) {
			// After a failure of ours the claim lapses, and the list is fetched again.
			if err := s.fetch(ctx, list); err != nil && ctx.Err() == nil && !errors.Is(err, db.ErrNotFound) {
				s.log.Warn("a list could not be stored", "list", list.Name, "error", err)
			}
		},
	}
}

func (s *ListService) fetch(ctx context.Context, list lists.List) error {
	address, err := feeds.ParseAddress(list.URL)
	if err != nil {
		return s.fail(ctx, list, err)
	}
	// One byte past the limit shows that a list is too long, and was not read whole.
	text, _, err := s.parts.Poller.FetchPage(ctx, address.URL, feeds.WithCredentials(address, feeds.Request{}), opml.MaxSize+1)
	if err != nil {
		return s.fail(ctx, list, err)
	}
	return s.apply(ctx, list, text)
}

// fail records an error that is the list's fault, and returns any other.
func (s *ListService) fail(ctx context.Context, list lists.List, err error) error {
	problem := ProblemOf(err)
	if problem == nil {
		return err
	}
	if problem.Detail != list.Problem {
		s.log.Warn("a list cannot be used, so its feeds stay as they were", "list", list.Name, "cause", feeds.HostsOnly(problem.Detail))
	}
	return s.store.Lists.Fail(ctx, list, problem.Detail)
}

// apply is stricter than an import, as what a list lacks is taken out of its folder.
func (s *ListService) apply(ctx context.Context, list lists.List, text []byte) error {
	entries, err := readList(text)
	if err != nil {
		return s.fail(ctx, list, err)
	}
	for i, entry := range entries {
		if entry.CutOff {
			return s.fail(ctx, list, Invalid("it is cut off at line %d", entry.Line))
		}
		// The first word of an error message would pass for a host's name.
		if entry.Problem == "" && !strings.Contains(entry.URL, "://") {
			entries[i].Problem = "an address in a list must begin with http:// or https://"
		}
	}
	plan, err := s.Imports.plan(ctx, entries)
	if err != nil {
		return s.fail(ctx, list, err)
	}
	return s.store.Lists.Apply(ctx, list, plan.items, plan.skips)
}
