package soak

import (
	"fmt"

	"feedweir/cmd/feedbench/internal/report"
)

// table has a column for each soak.
func table(seed uint64, soaks []*soak) *report.Table {
	heading, closest := []string{""}, []string{"closest polls"}
	var rows [][]string
	for column, s := range soaks {
		heading, closest = append(heading, s.cluster.String()), append(closest, report.Time(s.record.closestPolls))
		for i, c := range s.counts() {
			if column == 0 {
				rows = append(rows, []string{c.name})
			}
			rows[i] = append(rows[i], report.Count(c.number))
		}
	}
	t := report.NewTable("Soak with kill -9",
		fmt.Sprintf("Seed %d. Every start succeeded, nothing acknowledged was lost, no document was torn, and no poll came within the floor of %s.", seed, floor),
		heading...)
	for _, row := range append(rows, closest) {
		t.Add(row...)
	}
	return t
}

// counts is called once everything has stopped.
func (s *soak) counts() []count {
	r, acknowledged, subscriptions := s.record, 0, 0
	for feed := range r.feeds {
		acknowledged, subscriptions = acknowledged+len(r.feeds[feed].acknowledged), subscriptions+s.enlisted[feed]
	}
	counts := []count{
		{"kills", s.Kills}, {"entries", acknowledged}, {"pushes", r.pushes}, {"subscriptions", subscriptions},
		{"deliveries", r.deliveries}, {"documents checked", r.documents}, {"maintenance passes", s.sweeps}, {"polls", r.polls},
	}
	for _, p := range s.parts {
		counts = append(counts, p.counts()...)
	}
	return counts
}
