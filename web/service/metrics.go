package service

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"feedweir/store/accounts"
	"feedweir/store/feeds"
	"feedweir/store/tally"
)

// MetricService collects the Prometheus metrics.
type MetricService struct {
	*Service
	// scrapers has the ids of the keys that were let in when the store last answered.
	scrapers sync.Map
}

// Admit takes a key with the metrics scope, or the admin password. It works
// while the store is away, which is when the metrics matter most.
func (s *MetricService) Admit(ctx context.Context, secret string) error {
	id := feeds.Digest(secret)
	keyID, err := s.Keys.AdmitOrOperator(ctx, secret, accounts.ScopeMetrics)
	switch {
	case keyID != "":
		s.scrapers.Store(id, true)
		return nil
	case err == nil || ProblemOf(err) != nil:
		s.scrapers.Delete(id)
		return err
	}
	if _, known := s.scrapers.Load(id); known {
		return nil
	}
	_, err = s.Logins.CheckPassword(ctx, secret)
	return err
}

const scrapeTime = 7 * time.Second

// Registry returns a new registry of all metrics.
func (s *MetricService) Registry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(s.collectCounters), uncheckedCollector(s.collectStore))
	return registry
}

// An uncheckedCollector describes nothing, which lets its metrics come and go.
type uncheckedCollector func(chan<- prometheus.Metric)

func (uncheckedCollector) Describe(chan<- *prometheus.Desc) {}

func (c uncheckedCollector) Collect(out chan<- prometheus.Metric) { c(out) }

func describeMetric(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("feedweir_"+name, help, labels, nil)
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (s *MetricService) collectCounters(out chan<- prometheus.Metric) {
	t := s.store.Tally.Totals()
	for _, c := range []struct {
		name, help string
		value      int64
	}{
		{"reader_requests", "Requests for feeds from readers.", t.ReaderRequests},
		{"reader_not_modified", "Readers' requests that were answered with 304.", t.ReaderNotModified},
		{"reader_bytes", "Bytes of bodies sent to readers.", t.ReaderBytes},
		{"upstream_requests", "Requests to publishers.", t.UpstreamRequests},
		{"upstream_not_modified", "Requests to publishers that were answered with 304.", t.UpstreamNotModified},
		{"upstream_failures", "Requests to publishers that failed.", t.UpstreamFailures},
		{"upstream_bytes", "Bytes of bodies received from publishers.", t.UpstreamBytes},
		{"pushes", "Documents that hubs pushed to us.", t.Pushes},
		{"pushes_dropped", "Pushes that were unsigned or forged.", t.PushesDropped},
		{"deliveries", "Documents that our hub delivered to subscribers.", t.Deliveries},
		{"delivery_failures", "Deliveries to subscribers that failed.", t.DeliveryFailures},
	} {
		out <- prometheus.MustNewConstMetric(describeMetric(c.name+"_total", c.help), prometheus.CounterValue, float64(c.value))
	}
	entries := describeMetric("new_entries_total", "New entries, not counting those of a feed's first document.", "via")
	out <- prometheus.MustNewConstMetric(entries, prometheus.CounterValue, float64(t.PolledEntries), "poll")
	out <- prometheus.MustNewConstMetric(entries, prometheus.CounterValue, float64(t.PushedEntries), "push")

	var found uint64
	buckets := map[float64]uint64{}
	bounds := tally.DelayBounds()
	for i, n := range t.Delays {
		found += uint64(n)
		if i < len(bounds) {
			buckets[bounds[i].Seconds()] = found
		}
	}
	delay := describeMetric("entry_delay_seconds", "Time from an entry's own date until it was found.")
	out <- prometheus.MustNewConstHistogram(delay, found, float64(t.DelaySeconds), buckets)
	out <- gauge(describeMetric("cache_bytes", "Memory taken by cached response bodies."), s.parts.Proxy.CacheBytes())
	out <- gauge(describeMetric("event_followers", "Streams and long polls of events that are open."), s.Events.followers.Load())
	lost := 0
	if s.store.Lost() != nil {
		lost = 1
	}
	out <- gauge(describeMetric("store_lost", "Whether the store has lost data that it had acknowledged."), lost)
	out <- gauge(describeMetric("build_info", "The version of feedweir.", "version"), 1, s.Config.Version)
}

func (s *MetricService) collectStore(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTime)
	defer cancel()
	up := describeMetric("store_up", "Whether the store answered this scrape.")
	counts, err := s.Search.RecentStates(ctx)
	var size int64
	if err == nil {
		size, err = s.store.Size(ctx)
	}
	if err != nil {
		s.log.Warn("could not read the store for metrics", "error", err)
		out <- gauge(up, 0)
		return
	}
	out <- gauge(up, 1)
	out <- gauge(describeMetric("store_bytes", "Size of the store on disk."), size)
	feedsDesc := describeMetric("feeds", "Feeds by state.", "state")
	for _, state := range feeds.States() {
		out <- gauge(feedsDesc, counts[state], string(state))
	}
	out <- gauge(describeMetric("feeds_turned_over", "Feeds that may have missed entries in the last week."), counts[stateMissed])
	if damaged, err := s.store.Damaged(ctx); err == nil {
		out <- gauge(describeMetric("damaged_records", "Damaged records that this process has met, and that are not mended."), len(damaged))
	}
	if err := s.collectWebhooks(ctx, out); err != nil {
		s.log.Warn("could not read the webhooks for metrics", "error", err)
	}
}

func (s *MetricService) collectWebhooks(ctx context.Context, out chan<- prometheus.Metric) error {
	lag := describeMetric("webhook_lag_seconds", "How long a webhook's oldest undelivered event has waited.", "webhook")
	failures := describeMetric("webhook_failures", "A webhook's failed attempts in a row.", "webhook")
	setAside := describeMetric("webhook_set_aside_events", "Events that a webhook's receiver refused, and that are still listed.", "webhook")
	everSetAside := describeMetric("webhook_set_aside_total", "Events that a webhook has ever set aside.", "webhook")
	counts := map[WebhookState]int{webhookActive: 0, webhookFailing: 0, webhookDisabled: 0}
	for hook, err := range s.store.Push.Webhooks(ctx) {
		if err != nil {
			return err
		}
		counts[stateOfWebhook(&hook)]++
		out <- prometheus.MustNewConstMetric(lag, prometheus.GaugeValue, hook.Lag(s.store.Now()).Seconds(), hook.ID)
		out <- gauge(failures, hook.Failures, hook.ID)
		out <- gauge(setAside, hook.SetAside, hook.ID)
		out <- prometheus.MustNewConstMetric(everSetAside, prometheus.CounterValue, float64(hook.EverSetAside), hook.ID)
	}
	states := describeMetric("webhooks", "Webhooks by state.", "state")
	for state, n := range counts {
		out <- gauge(states, n, string(state))
	}
	return nil
}
