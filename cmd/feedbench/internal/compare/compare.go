// Package compare measures what polls, reads and events cost, by turns with another build of feedweir.
package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"feedweir/cmd/feedbench/internal/events"
	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
	"feedweir/cmd/feedbench/internal/scale"
	"feedweir/cmd/feedbench/internal/synth"
	"feedweir/cmd/feedbench/internal/trial"
)

// Options are the flags of the comparison.
type Options struct {
	Against   string   `arg:"" type:"existingfile" help:"The other feedweir."`
	Figures   []string `default:"unchanged,news,episode,views,date,keywords,cold,cold-podcast,events,returning" enum:"unchanged,news,episode,views,date,keywords,cold,cold-podcast,events,returning" help:"What to compare."`
	Rounds    int      `default:"5" help:"Rounds of each figure."`
	Batch     int      `default:"300" help:"Typical feeds that a round polls or reads."`
	Episodes  int      `default:"5000" help:"Episodes of the podcast."`
	Keywords  int      `default:"1000" help:"Views of one feed, each with a keyword of its own."`
	Events    int      `default:"40000" help:"Events that a round reads by cursor."`
	Returning int      `default:"250" help:"Readers that return at once, each from a version of its own."`
}

// A figure is one thing to compare.
type figure struct {
	title   string
	columns []trial.Column
	prepare preparation
}

// A preparation starts one build, and returns its lap.
type preparation func(context.Context, *rig.Rig, rig.Engine) (trial.Lap, error)

// polled is the preparation of a subject, whose feeds are enrolled before prepare is called.
func polled(feeds int, shape func(number int) synth.Feed, prepare func(*subject, context.Context) (trial.Lap, error)) preparation {
	return func(ctx context.Context, r *rig.Rig, engine rig.Engine) (trial.Lap, error) {
		s, err := newSubject(ctx, r, engine, feeds, shape)
		if err != nil {
			return nil, err
		}
		return prepare(s, ctx)
	}
}

func (o Options) figures(library *synth.Library) map[string]figure {
	podcast := func(number int) synth.Feed { return library.Catalogue(number, o.Episodes) }
	episodes := report.Count(o.Episodes)
	polls := []trial.Column{trial.CPU}
	writes := []trial.Column{trial.CPU, trial.Logged, trial.Written}
	reads := []trial.Column{trial.Time, trial.CPU}
	keywords := func(s *subject, ctx context.Context) (trial.Lap, error) { return s.keywordViews(ctx, o.Keywords) }
	log := func(ctx context.Context, r *rig.Rig, engine rig.Engine) (trial.Lap, error) {
		return events.Reading(ctx, r, engine, library, o.Events)
	}
	returning := func(ctx context.Context, r *rig.Rig, engine rig.Engine) (trial.Lap, error) {
		return scale.Returning(ctx, r, engine, library, o.Returning, 20_000)
	}
	return map[string]figure{
		"unchanged":    {"an unchanged poll", polls, polled(o.Batch, library.Typical, (*subject).unchanged)},
		"news":         {"a poll with a new entry", polls, polled(o.Batch, library.Typical, (*subject).newEntries)},
		"episode":      {"a new episode among " + episodes, writes, polled(1, podcast, (*subject).newEntries)},
		"views":        {"a new episode, read in three views", writes, polled(1, podcast, (*subject).threeViews)},
		"date":         {"a new build date", writes, polled(1, podcast, (*subject).newBuildDate)},
		"keywords":     {"a new entry under " + report.Count(o.Keywords) + " keyword views", polls, polled(1, library.Typical, keywords)},
		"cold":         {"a cold read", reads, polled(o.Batch, library.Typical, (*subject).coldReads)},
		"cold-podcast": {"a cold read of " + episodes + " episodes", reads, polled(1, podcast, (*subject).coldReads)},
		"events":       {"an event, read by cursor", reads, log},
		"returning":    {report.Count(o.Returning) + " returning readers", []trial.Column{trial.Time, trial.CPU, trial.Memory}, returning},
	}
}

// Run prints one table.
func (o Options) Run(ctx context.Context, r *rig.Rig) error {
	if min(o.Rounds, o.Batch, o.Episodes, o.Keywords, o.Events, o.Returning) < 1 {
		return errors.New("every number must be more than zero")
	}
	figures := o.figures(synth.NewLibrary(r.Seed))
	table := report.NewTable("Beside another build",
		fmt.Sprintf("Medians of %d alternating rounds, and the median (range) of the ratios within each. The database's costs are included.", o.Rounds),
		"store", "figure", "cost", "this build", "the other", "this ÷ the other")
	defer table.Print(r.Tables)
	return r.PerEngine(func(r *rig.Rig, engine rig.Engine) error {
		for _, name := range o.Figures {
			r.Say("%s on %s", name, engine)
			f := figures[name]
			result, err := o.race(ctx, r.Settings, engine, f)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			for _, column := range f.columns {
				table.Add(slices.Insert(result.Cells(column), 0, engine.Title(), f.title)...)
			}
		}
		return nil
	})
}

func (o Options) race(ctx context.Context, this rig.Settings, engine rig.Engine, f figure) (result trial.Result, err error) {
	other := this
	other.Binary = o.Against
	other.DaemonFlags = nil
	err = this.Within(func(first *rig.Rig) error {
		return other.Within(func(second *rig.Rig) error {
			var laps [2]trial.Lap
			for i, r := range []*rig.Rig{first, second} {
				laps[i], err = f.prepare(ctx, r, engine)
				if err != nil {
					return err
				}
			}
			result, err = trial.Race(o.Rounds, laps)
			return err
		})
	})
	return result, err
}
