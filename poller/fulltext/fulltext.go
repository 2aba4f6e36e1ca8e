// Package fulltext fetches the pages that entries link to, for the feeds that have full_text on.
package fulltext

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/semaphore"

	"feedweir/poller/article"
	"feedweir/poller/upstream"
	"feedweir/store"
	"feedweir/store/feeds"
	"feedweir/store/history"
	"feedweir/store/webpages"
	"feedweir/store/work"
)

// feedsAtOnce bounds the pages in memory, each of up to article.MaxSize.
const feedsAtOnce = 8

// A Fetcher gets entries their articles.
type Fetcher struct {
	store   *store.Store
	client  *upstream.Client
	hostGap time.Duration
	log     *slog.Logger
	// extracting lets one page be parsed at a time, as that takes many times its size.
	extracting *semaphore.Weighted
	sites      *siteJobs
}

// New returns a fetcher, which does nothing before Run.
func New(s *store.Store, client *upstream.Client, hostGap time.Duration, log *slog.Logger) *Fetcher {
	return &Fetcher{s, client, hostGap, log, semaphore.NewWeighted(1), newSiteJobs()}
}

// Run fetches the articles that are due until the context ends.
func (f *Fetcher) Run(ctx context.Context) {
	work.Run(ctx, f.store, f.log, work.Queue[string]{
		Name: "fetching articles", Topic: history.TopicArticles, Width: feedsAtOnce,
		NextDue: f.store.History.NextArticleDue, Claim: f.store.History.ClaimArticles, Do: f.do,
	})
}

// do fetches one article of a feed. After a kill the feed comes due again, and its entries are released in time.
func (f *Fetcher) do(ctx context.Context, feedID string) {
	job, err := f.store.History.NextArticle(ctx, feedID)
	if job != nil && err == nil {
		err = f.doJob(ctx, job)
	}
	if err != nil && ctx.Err() == nil {
		f.log.Warn("could not store an article yet", "feed", feeds.LogID(feedID), "error", err)
	}
}

func (f *Fetcher) doJob(ctx context.Context, job *history.ArticleJob) error {
	share := backlogShare
	if job.Waits {
		share = waitingShare
	}
	site := siteOf(job.Link)
	if !f.sites.start(site, share.jobs) {
		return f.store.History.PostponeArticles(ctx, job.Feed.ID, share.retry+rand.N(share.retry))
	}
	result, err := f.fetch(ctx, job, job.Feed.Settings.Selector)
	f.sites.end(site)
	if err != nil {
		return err
	}
	return f.store.History.FinishArticle(ctx, job, result)
}

// A Preview is what the setting would make of a feed's latest entry.
type Preview struct {
	Title, Link string
	HTML        string // sanitised
	Problem     string // why the entry would keep its summary
}

// Preview fetches the article of a feed's latest entry, and leaves the entry as it is.
// It fails with history.ErrNoEntry if no entry has a link.
func (f *Fetcher) Preview(ctx context.Context, feedID, selector string) (Preview, error) {
	job, err := f.store.History.LatestArticle(ctx, feedID)
	if err != nil {
		return Preview{}, err
	}
	result, err := f.fetch(ctx, job, selector)
	return Preview{job.Item.Title, job.Link, result.HTML, result.Problem}, err
}

// fetch fails only if the store does, or the context ends.
func (f *Fetcher) fetch(ctx context.Context, job *history.ArticleJob, selector string) (history.ArticleResult, error) {
	v := newVisit(f, &job.Feed)
	page, err := v.page(ctx, job.Link, job.Edited)
	if err != nil || page.Problem != "" {
		return history.ArticleResult{Problem: page.Problem, Final: page.Final}, err
	}
	html, err := f.extract(ctx, &page, article.Hints{Title: job.Item.Title, Summary: job.Item.ContentHTML, Selector: selector})
	switch {
	case err == nil || ctx.Err() != nil:
		return history.ArticleResult{HTML: html}, ctx.Err()
	case errors.Is(err, article.ErrWall):
		// The next attempt must ask again, as the wall may be gone by then.
		return history.ArticleResult{Problem: err.Error()}, f.store.Pages.Expire(ctx, v.nameOf(job.Link))
	default:
		return history.ArticleResult{Problem: err.Error(), Final: true}, nil
	}
}

func (f *Fetcher) extract(ctx context.Context, page *webpages.Page, hints article.Hints) (string, error) {
	if err := f.extracting.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer f.extracting.Release(1)
	return article.Extract(article.Page{URL: page.URL, ContentType: page.ContentType, Body: page.Body}, hints)
}
