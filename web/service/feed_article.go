package service

import (
	"context"
	"errors"
	"strings"
	"time"

	"feedweir/poller/article"
	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

// An ArticleFailure says why an entry has only its summary.
type ArticleFailure struct {
	Title       string    `json:"title"`
	Problem     string    `json:"problem"`
	NextAttempt time.Time `json:"next_attempt,omitzero"`
}

func (s *FeedService) describeArticles(ctx context.Context, feed *feeds.Feed, detail *Feed) error {
	if !feed.Effective().FullText || !feed.HasCopy() {
		return nil
	}
	articles, err := s.store.History.Articles(ctx, feed.ID)
	if errors.Is(err, db.ErrDamaged) {
		return nil // the page is how to ask for the poll that replaces it
	}
	for _, status := range articles {
		if !status.Fetched && status.Problem != "" && len(detail.ArticleFailures) < shownEntries {
			detail.ArticleFailures = append(detail.ArticleFailures, ArticleFailure{status.Title, status.Problem, status.Next})
		}
	}
	return err
}

// An ArticlePreview is what full text would make of a feed's latest entry.
type ArticlePreview struct {
	Title, Link string
	Paragraphs  []string
	Pictures    int
	Problem     string // why the entry would keep its summary
}

// PreviewArticle fetches the page of a feed's latest entry, and stores nothing.
func (s *FeedService) PreviewArticle(ctx context.Context, id, selector string) (ArticlePreview, error) {
	if err := article.CheckSelector(selector); err != nil {
		return ArticlePreview{}, AtField("selector", Invalid("%s", err))
	}
	preview, err := s.parts.FullText.Preview(ctx, id, selector)
	if errors.Is(err, history.ErrNoEntry) || errors.Is(err, history.ErrNoCopy) {
		return ArticlePreview{Problem: "no entry of the feed has a link"}, nil
	}
	item := document.Item{ContentHTML: preview.HTML}
	// The HTML is sanitised, so every "<" in it begins a tag, in lower case.
	pictures := strings.Count(preview.HTML, "<img")
	return ArticlePreview{preview.Title, webLink(preview.Link), item.Paragraphs(), pictures, preview.Problem}, err
}
