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
		heading = append(heading, s.cluster.String())
		closest = append(closest, report.Time(s.record.closestPolls))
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
	r := s.record
	var acknowledged, subscriptions int
	for feed := range r.feeds {
		acknowledged += len(r.feeds[feed].acknowledged)
		subscriptions += s.enlisted[feed]
	}
	counts := []count{
		{"kills", int(s.killed.Load())}, {"entries", acknowledged}, {"pushes", r.pushes},
		{"short pushes", r.shortPushes}, {"late pushes", int(s.latePushes.Load())}, {"subscriptions", subscriptions},
		{"deliveries", r.deliveries}, {"documents checked", r.documents}, {"maintenance passes", s.sweeps}, {"polls", r.polls},
	}
	counts = append(counts, s.accidents.counts()...)
	for _, p := range s.parts {
		counts = append(counts, p.counts()...)
	}
	return counts
}
