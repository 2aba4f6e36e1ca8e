package chart

import (
	"fmt"
	"slices"
	"time"
)

const shades = 4

// A Week is a heat map of a feed's posts, with our polls drawn over it.
type Week struct {
	Days                  []Day // from Monday
	Hours                 []Tick
	CellWidth, CellHeight float64
	Posts, Polls          int
	Busiest               string // the hour with the most posts, if there are any
}

// A Day is a row of the map.
type Day struct {
	Name         string
	Y, Middle    float64
	Cells        []Cell
	Posts, Polls int
}

// A Cell is one hour.
type Cell struct {
	Name         string
	X, Middle    float64
	Shade        int // from zero for no posts, up to 4
	Posts, Polls int
}

// A Tick is a label on the horizontal axis.
type Tick struct {
	X     float64
	Label string
}

// NewWeek takes counts for each hour from Sunday 00:00.
func NewWeek(posts, polls [7 * 24]uint8) Week {
	w := Week{CellWidth: 100.0 / 24, CellHeight: 100.0 / 7}
	most := int(slices.Max(posts[:]))
	for row := range 7 {
		weekday := time.Weekday((row + 1) % 7)
		day := Day{Name: weekday.String()[:3], Y: float64(row) * w.CellHeight, Middle: (float64(row) + 0.5) * w.CellHeight}
		for hour := range 24 {
			at := int(weekday)*24 + hour
			cell := Cell{
				Name: fmt.Sprintf("%s %02d:00", weekday, hour), X: float64(hour) * w.CellWidth, Middle: (float64(hour) + 0.5) * w.CellWidth,
				Posts: int(posts[at]), Polls: int(polls[at]),
			}
			if cell.Posts > 0 {
				cell.Shade = (cell.Posts*shades + most - 1) / most
			}
			if cell.Posts > 0 && cell.Posts == most && w.Busiest == "" {
				w.Busiest = cell.Name
			}
			day.Cells = append(day.Cells, cell)
			day.Posts += cell.Posts
			day.Polls += cell.Polls
		}
		w.Days = append(w.Days, day)
		w.Posts += day.Posts
		w.Polls += day.Polls
	}
	for hour := 0; hour < 24; hour += 3 {
		w.Hours = append(w.Hours, Tick{(float64(hour) + 0.5) * w.CellWidth, fmt.Sprintf("%02d", hour)})
	}
	return w
}
