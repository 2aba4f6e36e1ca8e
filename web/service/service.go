// Package service has the operator's actions. They take plain values, and return
// results that hold no secret, or an error that ProblemOf makes fit to show.
//
// Each topic has a type of its own, such as FeedService, which is a field of Service.
package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"golang.org/x/sync/semaphore"

	"feedweir/store"
	"feedweir/web/internal/access"
)

// A Service has the actions of every topic, and what they share.
type Service struct {
	Config Config

	Add         *AddService
	Bulk        *BulkService
	Duplicates  *DuplicateService
	Entries     *EntryService
	Events      *EventService
	Feeds       *FeedService
	Follows     *FollowService
	Hosts       *HostService
	Imports     *ImportService
	Keys        *KeyService
	Lists       *ListService
	Logins      *LoginService
	Maintenance *MaintenanceService
	Metrics     *MetricService
	Overview    *OverviewService
	Search      *SearchService
	Sharing     *SharingService
	Views       *ViewService
	Webhooks    *WebhookService

	parts  Parts
	store  *store.Store
	log    *slog.Logger
	public *url.URL // of Config.PublicURL
	turn   *semaphore.Weighted
}

// New returns a service. Imports and bulk changes wait for Run.
func New(parts Parts, config Config) (*Service, error) {
	public, err := url.Parse(config.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	if config.Log == nil {
		config.Log = slog.New(slog.DiscardHandler)
	}
	s := &Service{Config: config, parts: parts, store: parts.Store, log: config.Log, public: public, turn: semaphore.NewWeighted(1)}
	s.Add = &AddService{s}
	s.Bulk = &BulkService{s}
	s.Duplicates = &DuplicateService{s}
	s.Entries = &EntryService{s}
	s.Events = &EventService{Service: s}
	s.Feeds = &FeedService{s}
	s.Follows = &FollowService{s}
	s.Hosts = &HostService{s}
	s.Imports = &ImportService{s}
	s.Keys = &KeyService{s}
	s.Lists, err = newListService(s)
	if err != nil {
		return nil, err
	}
	s.Logins = &LoginService{s, access.NewGate(parts.Store)}
	s.Maintenance = &MaintenanceService{s}
	s.Metrics = &MetricService{Service: s}
	s.Overview = &OverviewService{s}
	s.Search = &SearchService{Service: s}
	s.Sharing = &SharingService{s}
	s.Views = &ViewService{Service: s}
	s.Webhooks = &WebhookService{s}
	return s, nil
}

// Now is the time by the store's clock.
func (s *Service) Now() time.Time { return s.store.Now() }

// Prefix is the path of the public URL, which goes before every link.
func (s *Service) Prefix() string { return s.public.EscapedPath() }

// Base is what the addresses that we hand to readers begin with.
func (s *Service) Base(ctx context.Context) string {
	return cmp.Or(s.Config.PublicURL, CallerOf(ctx).Origin)
}

// InTurn runs work that holds something of every feed in memory. Only one such runs at a time.
func (s *Service) InTurn(ctx context.Context, do func() error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	return do()
}
