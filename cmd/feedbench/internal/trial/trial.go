// Package trial measures two subjects by turns. A machine's speed drifts more
// than most changes do, so only a ratio within a round can be trusted.
package trial

import (
	"context"
	"errors"
	"time"

	"feedweir/cmd/feedbench/internal/report"
	"feedweir/cmd/feedbench/internal/rig"
)

// A Cost is what one request, poll or page took.
type Cost struct {
	Time, CPU time.Duration
	// Logged is the bytes that the store added to its logs. Written is the whole pages that the kernel counts.
	Logged, Written int64
	Memory          int64 // at its peak
}

// A Lap measures a cost once. Between laps its subject is idle.
type Lap func() (Cost, error)

// Measure returns the cost of one of the units that work does, with the background work that follows it.
func Measure(ctx context.Context, cluster *rig.Cluster, units int, work func() error) (Cost, error) {
	if err := AwaitIdle(ctx, cluster.CPU); err != nil {
		return Cost{}, err
	}
	loggedBefore, err := cluster.Logged(ctx)
	if err != nil {
		return Cost{}, err
	}
	written := cluster.Written()
	cpu := cluster.CPU()
	began := time.Now()
	if err := work(); err != nil {
		return Cost{}, err
	}
	took := time.Since(began)
	if err := AwaitIdle(ctx, cluster.CPU); err != nil {
		return Cost{}, err
	}
	cost := Cost{
		Time:    took / time.Duration(units),
		CPU:     (cluster.CPU() - cpu) / time.Duration(units),
		Written: (cluster.Written() - written) / int64(units),
	}
	logged, err := cluster.Logged(ctx)
	cost.Logged = (logged - loggedBefore) / int64(units)
	return cost, err
}

// AwaitIdle waits for half a second in which a program uses next to no CPU.
func AwaitIdle(ctx context.Context, cpu func() time.Duration) error {
	return rig.Eventually(ctx, 2*time.Minute, func() error {
		before := cpu()
		if !rig.Sleep(ctx, 500*time.Millisecond) || cpu()-before > rig.Tick {
			return errors.New("the program does not become idle")
		}
		return nil
	})
}

// A Result holds the costs of two subjects, by round.
type Result [][2]Cost

// Race runs both laps in each round, and swaps their order. A first round warms both up.
func Race(rounds int, laps [2]Lap) (Result, error) {
	result := make(Result, rounds+1)
	for round := range result {
		for turn := range 2 {
			subject := (round + turn) % 2
			cost, err := laps[subject]()
			if err != nil {
				return nil, err
			}
			result[round][subject] = cost
		}
	}
	return result[1:], nil
}

// A Column is one part of a cost.
type Column int

// The columns.
const (
	Time Column = iota
	CPU
	Logged
	Written
	Memory
)

func (c Column) String() string {
	return [...]string{"time", "CPU", "logged", "pages written", "peak memory"}[c]
}

func (c Column) of(cost Cost) int64 {
	return [...]int64{int64(cost.Time), int64(cost.CPU), cost.Logged, cost.Written, cost.Memory}[c]
}

func (c Column) format(value int64) string {
	if c == Time || c == CPU {
		return report.Time(time.Duration(value))
	}
	return report.Bytes(value)
}

// Cells returns a column's name, its median for each subject, and the spread of their ratios.
func (r Result) Cells(c Column) []string {
	var firsts, seconds []int64
	var ratios []float64
	for _, round := range r {
		first := c.of(round[0])
		second := c.of(round[1])
		firsts = append(firsts, first)
		seconds = append(seconds, second)
		ratios = append(ratios, float64(first)/float64(second))
	}
	return []string{c.String(), c.format(report.Quantile(firsts, 0.5)), c.format(report.Quantile(seconds, 0.5)), report.Spread(ratios, report.Ratio)}
}
