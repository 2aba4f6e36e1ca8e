package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"feedweir/poller/replay"
	"feedweir/poller/schedule"
)

type simulateCmd struct {
	Feeds       []string `arg:"" optional:"" name:"feed-file" help:"Saved RSS, Atom or JSON feeds to replay."`
	Traces      string   `placeholder:"DIR" help:"A folder with feeds.csv and posts.csv."`
	Rows        string   `enum:"all,even,odd" default:"all" help:"Which rows of feeds.csv to replay, counted from 0: all, even or odd."`
	Strategy    []string `env:"-" placeholder:"NAME" help:"Replay only these strategies or peers' rules. Repeatable."`
	Eagerness   float64  `default:"1" help:"Trades requests for freshness: 2 makes auto poll about twice as often."`
	MinInterval duration `default:"15m" help:"Least time between polls of a feed."`
	MaxInterval duration `default:"24h" help:"Most time between polls of a feed."`
	HostGap     duration `env:"-" placeholder:"DURATION" help:"Put all feeds on one host, with this much time between requests. Otherwise each has its own."`
	Weeks       uint8    `env:"-" placeholder:"N" help:"Replay only the first N weeks of each trace, moved so that all are enrolled together."`
	Visits      string   `env:"-" placeholder:"FILE" help:"Add a reader that asks for every feed at these times: Unix seconds, one a line."`
	JSON        bool     `name:"json" help:"Print JSON, with the figures of each kind of feed."`
	SVG         string   `name:"svg" placeholder:"FILE" help:"Plot delay against polls, with auto's whole curve."`
	Polls       string   `placeholder:"FILE" help:"Write one strategy's polls as CSV; auto's unless --strategy picks another."`
}

func (c *simulateCmd) Run(ctx context.Context, con console) error {
	rules, err := c.rules()
	if err != nil {
		return err
	}
	traces, err := c.read()
	if err != nil {
		return err
	}
	rules, err = c.withReader(rules, traces)
	if err != nil {
		return err
	}
	all, err := replayAll(ctx, con.err, slices.Concat(rules, c.curve()), traces)
	if err != nil {
		return err
	}
	results, curve := all[:len(rules)], all[len(rules):]
	if err := c.print(con.out, results); err != nil {
		return err
	}
	return errors.Join(
		saveOutput(c.SVG, func(w io.Writer) error { return replay.WritePlot(w, results, curve) }),
		saveOutput(c.Polls, func(w io.Writer) error { return rules[0].WritePolls(ctx, w, traces) }),
	)
}

// withReader gives the rules the reader of --visits, if there is one.
func (c *simulateCmd) withReader(rules []replay.Rule, traces []replay.Trace) ([]replay.Rule, error) {
	if c.Visits == "" {
		return rules, nil
	}
	visits, err := replay.ReadVisits(c.Visits)
	if err != nil {
		return nil, err
	}
	overlaps := func(t replay.Trace) bool { return t.End.After(visits[0]) && t.Enrolled.Before(visits[len(visits)-1]) }
	if !slices.ContainsFunc(traces, overlaps) {
		return nil, fmt.Errorf("%s: no visit falls in the time that is replayed", c.Visits)
	}
	for i := range rules {
		rules[i] = rules[i].ForReader(visits)
	}
	return rules, nil
}

// Validate is called by kong, once the flags are parsed.
func (c *simulateCmd) Validate() error {
	switch {
	case c.Traces == "" && len(c.Feeds) == 0:
		return errors.New("nothing to replay: give --traces DIR, or feed files")
	case !(c.Eagerness > 0):
		return errors.New("--eagerness must be more than zero")
	case c.MinInterval <= 0 || c.MinInterval > c.MaxInterval:
		return fmt.Errorf("--min-interval must be more than zero, and no longer than --max-interval (%s)", time.Duration(c.MaxInterval))
	case time.Duration(c.HostGap) > 24*time.Hour:
		return errors.New("--host-gap must be a day or less")
	case c.Visits != "" && c.SVG != "":
		return errors.New("--svg plots the delay until feedweir has a post, so it does not go with --visits")
	case c.Polls != "" && len(c.Strategy) > 1:
		return errors.New("--polls writes the polls of one strategy, but --strategy names several")
	case c.Polls != "" && filepath.Clean(c.Polls) == filepath.Clean(c.SVG):
		return errors.New("--polls and --svg name the same file")
	}
	return errors.Join(c.checkOutput("--svg", c.SVG), c.checkOutput("--polls", c.Polls))
}

// checkOutput refuses, before the long replay, a path that has no folder or is an input.
func (c *simulateCmd) checkOutput(flag, path string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	inputs := append([]string{c.Visits}, c.Feeds...)
	if c.Traces != "" {
		inputs = append(replay.TraceFiles(c.Traces), inputs...)
	}
	output, _ := os.Stat(path) // a missing file is the same as no other
	for _, name := range inputs {
		if input, _ := os.Stat(name); os.SameFile(input, output) {
			return fmt.Errorf("%s would overwrite %s, which is being replayed", flag, name)
		}
	}
	return nil
}

func (c *simulateCmd) rule(strategy schedule.Strategy, eagerness float64) replay.Rule {
	return replay.Strategy(schedule.Policy{
		Strategy: strategy, Eagerness: eagerness,
		Min: time.Duration(c.MinInterval), Max: time.Duration(c.MaxInterval),
	}).OnOneHost(time.Duration(c.HostGap))
}

// rules returns those that --strategy picks, or all with auto first.
func (c *simulateCmd) rules() ([]replay.Rule, error) {
	var all, picked []replay.Rule
	for _, strategy := range schedule.Strategies() {
		all = append(all, c.rule(strategy, c.Eagerness))
	}
	for _, peer := range replay.Peers() {
		all = append(all, peer.OnOneHost(time.Duration(c.HostGap)))
	}
	if len(c.Strategy) == 0 {
		return all, nil
	}
	var names []string
	for _, rule := range all {
		names = append(names, rule.Name)
	}
	for _, name := range c.Strategy {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("unknown strategy %q: use one of %s", name, strings.Join(names, ", "))
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}

// curve is auto from lazy to eager, if there is a plot to draw it on.
func (c *simulateCmd) curve() (rules []replay.Rule) {
	if c.SVG == "" {
		return nil
	}
	for _, eagerness := range []float64{0.1, 0.2, 0.5, 1, 2.5} {
		rules = append(rules, c.rule(schedule.Auto, eagerness))
	}
	return rules
}

func (c *simulateCmd) read() (traces []replay.Trace, err error) {
	short := 0
	add := func(trace replay.Trace, row int) {
		if c.Weeks > 0 {
			var lasts bool
			trace, lasts = replay.Together(trace, row, int(c.Weeks))
			if !lasts {
				short++
				return
			}
		}
		traces = append(traces, trace)
	}
	if c.Traces != "" {
		listed, err := replay.ReadTraces(c.Traces)
		if err != nil {
			return nil, err
		}
		for row, trace := range listed {
			if c.Rows == "all" || (c.Rows == "even") == (row%2 == 0) {
				add(trace, row)
			}
		}
	}
	for row, path := range c.Feeds {
		trace, err := replay.ReadFeed(path)
		if err != nil {
			return nil, err
		}
		add(trace, row)
	}
	if len(traces) == 0 && short > 0 {
		return nil, fmt.Errorf("--weeks %d leaves no feed to replay: all end sooner", c.Weeks)
	}
	if len(traces) == 0 {
		return nil, fmt.Errorf("--rows %s leaves no feed to replay", c.Rows)
	}
	return traces, nil
}

func (c *simulateCmd) print(out io.Writer, results []replay.Result) error {
	if !c.JSON {
		return replay.WriteTable(out, results)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results)
}

// replayAll runs the rules in turn, with a line of progress if status is a terminal.
func replayAll(ctx context.Context, status io.Writer, rules []replay.Rule, traces []replay.Trace) ([]replay.Result, error) {
	if file, ok := status.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		status = io.Discard
	}
	const clearLine = "\r\x1b[K"
	defer fmt.Fprint(status, clearLine)
	var results []replay.Result
	for i, rule := range rules {
		var mu sync.Mutex
		done := 0
		result, err := rule.Run(ctx, traces, func() {
			mu.Lock()
			defer mu.Unlock()
			done++
			if done%(len(traces)/100+1) == 0 {
				fmt.Fprintf(status, "%sreplaying %s (%d of %d): %d%%", clearLine, rule.Name, i+1, len(rules), 100*done/len(traces))
			}
		})
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// saveOutput does nothing if path is empty.
func saveOutput(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
