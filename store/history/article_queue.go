package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"feedweir/store/db"
	"feedweir/store/document"
	"feedweir/store/feeds"
	"feedweir/store/history/diff"
	"feedweir/store/internal/engine"
	"feedweir/store/webpages"
)

// fetches has the id of each feed that has articles to fetch, and is due when the first of them is.
const (
	fetches     = db.Table[string](engine.Entries)
	fetchPrefix = "fetch/"
)

// TopicArticles says that an article is to be fetched.
const TopicArticles = db.Topic(engine.Articles)

const (
	// filledIn is how many of the newest entries get their articles when the setting comes on.
	filledIn = 20
	// toldToViews is how many of the newest entries are marked as changed, for views, when the setting goes on or off.
	toldToViews = 500
)

// articleRetries are the waits after each failure.
var articleRetries = [...]time.Duration{5 * time.Minute, 30 * time.Minute, 3 * time.Hour}

// noteFullText queues a feed whose setting has changed.
func noteFullText(t *db.Tx, before, after *feeds.Feed) error {
	switch {
	case before == nil:
		return nil
	case after == nil:
		return fetches.Delete(t, fetchPrefix+before.ID)
	case after.HasCopy() && (fullTextOf(before) != fullTextOf(after) || (!before.HasCopy() && fullTextOf(after).On)):
		t.Signal(TopicArticles, "")
		return fetches.PutDue(t, fetchPrefix+after.ID, after.ID, t.Now)
	}
	return nil
}

// scheduleFetch has the update queue the feed for a time, or with zero take it off the queue.
func (s *Stored) scheduleFetch(u *Update, at int64) {
	if at != 0 {
		u.fetchAt = time.Unix(at, 0)
	}
	u.fullText = s.head.FullText
	u.requeues = at != 0 || s.head.hasArticles() || s.head.FullText.On
}

// requeue is part of an update's commit. The setting may have changed since the update was prepared.
func (u *Update) requeue(t *db.Tx, feed *feeds.Feed) error {
	at := u.fetchAt
	switch {
	case !u.requeues:
		return nil
	case fullTextOf(feed) != u.fullText:
		at = t.Now
	case at.IsZero():
		return fetches.Delete(t, fetchPrefix+feed.ID)
	}
	t.Signal(TopicArticles, "")
	// A feed with a backlog goes to the end of the queue, so that feeds take turns.
	at = feeds.Later(at, t.Now)
	return fetches.PutDue(t, fetchPrefix+feed.ID, feed.ID, db.BringBack(at, t.Now, 2*articleRetries[len(articleRetries)-1]))
}

// PostponeArticles gives up the claim on a feed, which is due again after a time.
func (h *History) PostponeArticles(ctx context.Context, id string, wait time.Duration) error {
	return h.db.Update(ctx, func(t *db.Tx) error {
		if _, err := fetches.Lock(t, fetchPrefix+id); err != nil {
			_, err = db.OrZero(0, err)
			return err
		}
		t.Signal(TopicArticles, "")
		return fetches.PutDue(t, fetchPrefix+id, id, t.Now.Add(wait))
	})
}

// NextArticleDue returns when ClaimArticles will next have work, or zero for never.
func (h *History) NextArticleDue(ctx context.Context) (time.Time, error) {
	return fetches.NextDue(ctx, h.db)
}

// articleLease outlasts the fetch of one article, so that it needs no renewal.
// It is well under ArticleWait, so that after a kill an entry still gets its text in time.
const articleLease = webpages.FetchTime + 5*time.Second

// ClaimArticles returns the ids of feeds that have an article to fetch. Each is due again once that is stored.
func (h *History) ClaimArticles(ctx context.Context, limit int) ([]string, error) {
	return db.Commit(ctx, h.db, func(t *db.Tx) (ids []string, _ error) {
		err := fetches.EachDue(t, min(limit, db.BatchSize), func(key string, _ *string) error {
			id := key[len(fetchPrefix):]
			ids = append(ids, id)
			return fetches.PutDue(t, key, id, t.Now.Add(articleLease))
		})
		return ids, err
	})
}

// An ArticleJob is an entry whose page is to be fetched.
type ArticleJob struct {
	Feed feeds.Feed
	Link string
	Item document.Item // as the publisher has it
	// Waits says that readers do not get the entry before the job is done.
	Waits bool
	// Edited is when the entry last changed. A copy of its page from before then is out of date.
	Edited time.Time

	serial Serial
}

func (s *Stored) jobFor(e Entry) *ArticleJob {
	article := e.Article
	e.Article = Article{}
	item := s.Bytes(&e).Item()
	return &ArticleJob{s.Feed, linkOf(&item), item, article.WaitsUntil != 0, time.Unix(article.Edited, 0), e.Serial}
}

// NextArticle returns the entry of a claimed feed whose page is to be fetched first, or nil if none is due.
func (h *History) NextArticle(ctx context.Context, id string) (job *ArticleJob, _ error) {
	_, err := h.change(ctx, id, func(s *Stored) (*Update, error) {
		job = nil
		if !s.Feed.HasCopy() {
			return &Update{}, nil // its next document queues it again
		}
		if fullTextOf(&s.Feed) == s.head.FullText {
			job = s.firstDue(h.db.Now())
		}
		if job != nil {
			return &Update{}, s.err
		}
		r, err := s.revise(h)
		if err != nil {
			return nil, err
		}
		r.applySetting(h.db.Now())
		u, err := r.update()
		u.requeues = true
		return u, err
	})
	return db.OrZero(job, err)
}

// firstDue prefers the entries that wait, oldest first as they are announced, and then the newest.
func (s *Stored) firstDue(now time.Time) *ArticleJob {
	var first *Entry
	for e := range s.Scan(func(p *PageInfo) bool { return p.Fetch != 0 }) {
		if overdue(e.Article.Due, now, articleRetries[len(articleRetries)-1]) && (first == nil || first.Article.WaitsUntil == 0) {
			first = &e
		}
	}
	if first == nil {
		return nil
	}
	return s.jobFor(*first)
}

// applySetting brings the entries in line with the feed's setting, if that has changed.
func (r *revision) applySetting(now time.Time) {
	s := r.stored
	was, setting := s.head.FullText, fullTextOf(&s.Feed)
	if was == setting {
		return
	}
	s.head.FullText = setting
	newest := toldToViews
	for e := range s.scanBack(s.head.Next, func(p *PageInfo) bool { return p.Articles > 0 && (newest > 0 || p.Fetch != 0) }) {
		newest--
		shown := e.Article.HTML != "" && !e.lacksID() && was.On != setting.On && newest >= 0
		cancelled := !setting.On && e.Article.Due != 0
		if cancelled {
			e.Article.Due = 0
		}
		if e.State.Served() && (shown || (cancelled && e.Article.WaitsUntil != 0)) {
			r.serve(e)
		} else if cancelled {
			r.put(e)
		}
	}
	slices.Reverse(r.New)
	if setting.On {
		r.fillIn(now, was.On)
	}
}

// fillIn queues the newest entries that lack their articles. If again is true, it queues those that have one too.
func (r *revision) fillIn(now time.Time, again bool) {
	window := slices.Clone(r.Window)
	slices.SortStableFunc(window, func(a, b Entry) int { return cmp.Or(cmp.Compare(b.Rank(), a.Rank()), cmp.Compare(b.Serial, a.Serial)) })
	for _, e := range window[:min(len(window), filledIn)] {
		if !e.lacksID() && (again || e.Article.HTML == "") && r.stored.jobFor(e).Link != "" {
			e.Article.Due = now.Unix()
			e.Article.Failures = 0
			r.put(e)
		}
	}
}

// An ArticleResult is what came of an ArticleJob.
type ArticleResult struct {
	HTML    string
	Problem string // why there is none
	Final   bool   // to try again would give the same
}

// FinishArticle stores what came of a job, and serves the entry if it waited for that.
func (h *History) FinishArticle(ctx context.Context, job *ArticleJob, result ArticleResult) error {
	_, err := h.change(ctx, job.Feed.ID, func(s *Stored) (*Update, error) {
		if !s.Feed.HasCopy() {
			return &Update{}, nil
		}
		r, err := s.revise(h)
		if err != nil {
			return nil, err
		}
		if e, found := s.At(job.serial); found && e.Article.Due != 0 && fullTextOf(&job.Feed) == fullTextOf(&s.Feed) {
			r.takeArticle(e, result, h.db.Now())
		}
		return r.update()
	})
	_, err = db.OrZero(0, err)
	return err
}

func (r *revision) takeArticle(e Entry, result ArticleResult, now time.Time) {
	a := &e.Article
	changed := result.HTML != "" && result.HTML != a.HTML
	a.HTML = cmp.Or(result.HTML, a.HTML)
	a.Problem = result.Problem
	a.Due = 0
	if result.HTML == "" && !result.Final && !e.lacksID() && a.Failures < len(articleRetries) {
		a.Due = now.Add(articleRetries[a.Failures]).Unix()
		a.Failures++
	}
	if e.State.Served() && (changed || a.WaitsUntil != 0) {
		r.serve(e)
	} else {
		r.put(e)
	}
}

// LatestArticle returns a job for a feed's newest entry that has a link, to try the setting on. Without one it is ErrNoEntry.
func (h *History) LatestArticle(ctx context.Context, id string) (*ArticleJob, error) {
	return readStored(ctx, h, id, func(s *Stored) (*ArticleJob, error) {
		for e := range s.scanBack(s.head.Next, func(p *PageInfo) bool { return p.Listed > 0 }) {
			if e.State != diff.Listed || !e.HasBytes() {
				continue
			}
			if job := s.jobFor(e); job.Link != "" {
				return job, nil
			}
		}
		return nil, ErrNoEntry
	})
}

// An ArticleStatus says what became of one entry's article.
type ArticleStatus struct {
	Title   string
	Fetched bool
	Problem string    // of the last attempt
	Next    time.Time // of the next attempt; zero for none
}

// Articles returns the status of a feed's latest articles, newest first.
func (h *History) Articles(ctx context.Context, id string) ([]ArticleStatus, error) {
	return readStored(ctx, h, id, func(s *Stored) (latest []ArticleStatus, _ error) {
		for e := range s.scanBack(s.head.Next, func(p *PageInfo) bool { return p.Articles > 0 }) {
			if e.Article == (Article{}) || !e.State.Served() {
				continue
			}
			status := ArticleStatus{Title: s.jobFor(e).Item.Title, Fetched: e.Article.HTML != "", Problem: e.Article.Problem}
			if e.Article.Due != 0 {
				status.Next = time.Unix(e.Article.Due, 0).UTC()
			}
			latest = append(latest, status)
			if len(latest) == filledIn {
				break
			}
		}
		return latest, nil
	})
}
