package miniflux

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/trial"
	"feedweir/cmd/feedbench/internal/world"
	"feedweir/poller/article/articletest"
)

// FullText holds the flags of the benchmark of fetching articles.
type FullText struct {
	Pages  string `arg:"" type:"existingdir" help:"A folder with truth.json, which gives each id's text, and ID.html.gz."`
	Rounds int    `default:"3" help:"Rounds, in which the programs take turns."`
}

// A fetcher follows a feed with full text.
type fetcher interface {
	CPU() time.Duration
	// fetchArticles adds a feed while it is empty, calls publish, and polls it. It returns a function
	// that gives the entries' HTML by their links, as a reader gets them.
	fetchArticles(ctx context.Context, feedURL string, publish func()) (func() (map[string]string, error), error)
}

// Run prints one table.
func (o FullText) Run(ctx context.Context, r *rig.Rig) error {
	samples, err := articletest.Load(o.Pages)
	if err != nil {
		return err
	}
	if o.Rounds < 1 || len(samples) == 0 {
		return fmt.Errorf("--rounds and the pages in %s must be more than zero", o.Pages)
	}
	peer, err := startReader(ctx, r)
	if err != nil {
		return err
	}
	names, fetchers := []string{"Miniflux"}, []fetcher{peer}
	for _, engine := range r.Engines {
		cluster, err := r.Cluster(ctx, engine, trial.OnDemand()...)
		if err != nil {
			return err
		}
		names = append(names, "feedweir on "+engine.Title())
		fetchers = append(fetchers, &proxy{Cluster: cluster, node: cluster.Nodes[0]})
	}
	cpus := make([][]time.Duration, len(fetchers))
	scores := make([]articletest.Score, len(fetchers))
	for range o.Rounds {
		for i, f := range fetchers {
			r.Say("%s fetches %d pages", names[i], len(samples))
			cpu, err := fetchAll(ctx, r, f, samples, &scores[i])
			if err != nil {
				return fmt.Errorf("%s: %w", names[i], err)
			}
			cpus[i] = append(cpus[i], cpu)
		}
	}
	table := report.NewTable("Full text beside Miniflux",
		fmt.Sprintf("A poll finds %d entries. CPU is for fetching, extracting and storing one, and includes the database's: median (range) of %d rounds.", len(samples), o.Rounds),
		"program", "CPU a page", "F1")
	for i, name := range names {
		table.Add(name, report.Spread(cpus[i], report.Time), fmt.Sprintf("%.3f", scores[i].F1()))
	}
	table.Print(r.Tables)
	return nil
}

// fetchAll has a program fetch every page from a new site, and returns the CPU of one.
func fetchAll(ctx context.Context, r *rig.Rig, f fetcher, samples []articletest.Sample, score *articletest.Score) (time.Duration, error) {
	b := &blog{samples: samples}
	mux := http.NewServeMux()
	mux.HandleFunc("/feed", b.serveFeed)
	mux.HandleFunc("/pages/{number}", b.servePage)
	site, err := r.Serve(mux)
	if err != nil {
		return 0, err
	}
	host := site.Address(0)
	var before time.Duration
	read, err := f.fetchArticles(ctx, "http://"+host+"/feed", func() {
		before = f.CPU()
		b.published.Store(true)
	})
	if err != nil {
		return 0, err
	}
	err = rig.Eventually(ctx, 2*time.Minute, func() error {
		if got := b.fetched.Load(); got < int64(len(samples)) {
			return fmt.Errorf("only %d pages were fetched", got)
		}
		return trial.AwaitIdle(ctx, f.CPU)
	})
	if err != nil {
		return 0, err
	}
	cpu := (f.CPU() - before) / time.Duration(len(samples))
	articles, err := read()
	if err != nil {
		return 0, err
	}
	for number, sample := range samples {
		article, found := articles[pageURL(host, number)]
		if !found {
			return 0, fmt.Errorf("the entry of page %s is missing", sample.ID)
		}
		score.Add(article, sample.Text)
	}
	return cpu, nil
}

// A blog's feed is empty at first, and then has an entry for each page.
type blog struct {
	samples   []articletest.Sample
	published atomic.Bool
	fetched   atomic.Int64
}

func pageURL(host string, number int) string { return fmt.Sprintf("http://%s/pages/%d", host, number) }

func (b *blog) serveFeed(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/rss+xml; charset=utf-8")
	fmt.Fprintf(w, `<rss version="2.0"><channel><title>Pages</title><link>http://%s/</link>`, r.Host)
	if b.published.Load() {
		for number, sample := range b.samples {
			fmt.Fprintf(w, "<item><guid>%[1]s</guid><link>%[1]s</link><title>%s</title><description>%s</description></item>",
				pageURL(r.Host, number), html.EscapeString(sample.Title), html.EscapeString(sample.Summary))
		}
	}
	fmt.Fprint(w, "</channel></rss>")
}

func (b *blog) servePage(w http.ResponseWriter, r *http.Request) {
	number, err := strconv.Atoi(r.PathValue("number"))
	if err != nil || number < 0 || number >= len(b.samples) {
		http.NotFound(w, r)
		return
	}
	b.fetched.Add(1)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(b.samples[number].Body) // a page that is cut off shows in the score
}

func (m *reader) fetchArticles(ctx context.Context, feedURL string, publish func()) (func() (map[string]string, error), error) {
	var made struct {
		ID int `json:"feed_id"`
	}
	if err := m.call(ctx, http.MethodPost, "/feeds", fmt.Sprintf(`{"feed_url": %q, "crawler": true}`, feedURL), &made); err != nil {
		return nil, err
	}
	publish()
	return func() (map[string]string, error) {
		var list struct {
			Entries []struct{ URL, Content string }
		}
		err := m.call(ctx, http.MethodGet, fmt.Sprintf("/feeds/%d/entries?limit=1000", made.ID), "", &list)
		articles := map[string]string{}
		for _, entry := range list.Entries {
			articles[entry.URL] = entry.Content
		}
		return articles, err
	}, m.call(ctx, http.MethodPut, fmt.Sprintf("/feeds/%d/refresh", made.ID), "", nil)
}

func (p *proxy) fetchArticles(ctx context.Context, feedURL string, publish func()) (func() (map[string]string, error), error) {
	id, err := world.NewOperator(p.Cluster).AddFeed(ctx, world.NewFeed{URL: feedURL, FullText: true})
	if err != nil {
		return nil, err
	}
	if _, err := p.node.Get(ctx, p.node.URL("/f/"+id), http.StatusOK); err != nil {
		return nil, err
	}
	publish()
	return func() (map[string]string, error) {
		reply, err := p.node.Get(ctx, p.node.URL("/f/"+id+"?format=json"), http.StatusOK)
		if err != nil {
			return nil, err
		}
		var feed struct {
			Items []struct {
				URL  string
				HTML string `json:"content_html"`
			}
		}
		err = json.Unmarshal(reply.Body, &feed)
		articles := map[string]string{}
		for _, item := range feed.Items {
			articles[item.URL] = item.HTML
		}
		return articles, err
	}, world.NewOperator(p.Cluster).Fetch(ctx, []string{id})
}
