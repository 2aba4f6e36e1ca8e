// Package chart lays out the admin pages' graphs. Positions are percentages of
// the plot, so that a graph fits any width while its text keeps its size.
package chart

import "strconv"

// A Column is one position along the horizontal axis.
type Column struct {
	Name string
	Tick string // its label on the axis, if it has one
}

// A Series has a value for each column. One with no Key is drawn in grey.
type Series struct {
	Key, Name string
	Values    []int64
}

// Stacks is a graph of stacked bars.
type Stacks struct {
	Layers []Layer
	Bars   []Bar
	Rules  []Rule
	Total  int64
}

// A Layer is a series with its place in the legend.
type Layer struct {
	Series
	Colour int // from 1; zero is grey
	Total  int64
}

// A Bar is a column with its blocks.
type Bar struct {
	Column
	X, Middle, Width float64
	Blocks           []Block // one for each layer, from the bottom
	Total            int64
}

// A Block is one layer's part of a bar.
type Block struct {
	Layer     *Layer
	Value     int64
	Y, Height float64
}

// A Rule is a labelled horizontal line.
type Rule struct {
	Y     float64
	Label string
}

// NewStacks lays out a graph.
func NewStacks(columns []Column, series []Series) Stacks {
	s := Stacks{Layers: make([]Layer, len(series))}
	for i := range series {
		s.Layers[i].Series = series[i]
		if series[i].Key != "" {
			s.Layers[i].Colour = i + 1
		}
	}
	const fill = 0.8
	var tallest int64
	slot := 100 / float64(len(columns))
	for c, column := range columns {
		bar := Bar{Column: column, X: slot * (float64(c) + (1-fill)/2), Middle: slot * (float64(c) + 0.5), Width: slot * fill}
		for i := range s.Layers {
			value := series[i].Values[c]
			bar.Blocks = append(bar.Blocks, Block{Layer: &s.Layers[i], Value: value})
			bar.Total += value
			s.Layers[i].Total += value
		}
		s.Bars = append(s.Bars, bar)
		s.Total += bar.Total
		tallest = max(tallest, bar.Total)
	}
	s.scale(tallest)
	return s
}

func (s *Stacks) scale(tallest int64) {
	step := roundStep(tallest)
	top := max(1, (tallest+step-1)/step) * step
	for value := int64(0); value <= top; value += step {
		s.Rules = append(s.Rules, Rule{100 - 100*float64(value)/float64(top), short(value)})
	}
	for _, bar := range s.Bars {
		var below int64
		for i := range bar.Blocks {
			block := &bar.Blocks[i]
			below += block.Value
			block.Y = 100 - 100*float64(below)/float64(top)
			block.Height = 100 * float64(block.Value) / float64(top)
		}
	}
}

// roundStep returns the least of 1, 2, 5, 10, 20… that reaches a value in five steps.
func roundStep(value int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, step := range []int64{power, 2 * power, 5 * power} {
			if 5*step >= value {
				return step
			}
		}
	}
}

func short(value int64) string {
	switch {
	case value >= 1e6:
		return strconv.FormatFloat(float64(value)/1e6, 'f', -1, 64) + "M"
	case value >= 1e3:
		return strconv.FormatFloat(float64(value)/1e3, 'f', -1, 64) + "k"
	default:
		return strconv.FormatInt(value, 10)
	}
}

// Percent writes a position as SVG takes it.
func Percent(position float64) string { return strconv.FormatFloat(position, 'f', 2, 64) + "%" }
