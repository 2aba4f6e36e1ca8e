package chart

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestBlocksStackInProportionInsideThePlot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		columns := make([]Column, rapid.IntRange(1, 42).Draw(t, "columns"))
		series := make([]Series, rapid.IntRange(0, 8).Draw(t, "series"))
		for i := range series {
			series[i].Values = rapid.SliceOfN(rapid.Int64Range(0, 1e7), len(columns), len(columns)).Draw(t, "values")
		}
		graph, perUnit := NewStacks(columns, series), 0.0
		if n := len(graph.Rules); n < 2 || n > 6 || graph.Rules[0].Y != 100 || graph.Rules[n-1].Y != 0 {
			t.Fatalf("the rules are %v", graph.Rules)
		}
		for _, bar := range graph.Bars {
			floor := 100.0
			for _, block := range bar.Blocks {
				if perUnit == 0 && block.Value > 0 {
					perUnit = block.Height / float64(block.Value)
				}
				if math.Abs(block.Y+block.Height-floor)+math.Abs(block.Height-perUnit*float64(block.Value)) > 1e-6 || block.Y < 0 || bar.X+bar.Width > 100 {
					t.Fatalf("%+v does not stand on %f", block, floor)
				}
				floor = block.Y
			}
		}
	})
}

func TestAxisHasRoundLabels(t *testing.T) {
	graph := NewStacks(make([]Column, 1), []Series{{Values: []int64{1200}}})
	if top := graph.Rules[len(graph.Rules)-1]; len(graph.Rules) != 4 || top.Label != "1.5k" || graph.Bars[0].Blocks[0].Height != 80 {
		t.Errorf("got %+v", graph)
	}
}

func TestWeekBeginsOnMonday(t *testing.T) {
	var posts, polls [7 * 24]uint8
	posts[5], posts[24+9], polls[24+10] = 1, 200, 3
	week := NewWeek(posts, polls)
	monday, sunday := week.Days[0], week.Days[6]
	if week.Busiest != "Monday 09:00" || monday.Cells[9].Shade != shades || monday.Cells[10].Polls != 3 || sunday.Cells[5].Shade != 1 || sunday.Cells[6].Shade != 0 {
		t.Errorf("got %+v", week)
	}
}
