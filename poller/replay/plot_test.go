package replay

import (
	"bytes"
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestPlotPlacesResultsAndKeepsNamesAsText(t *testing.T) {
	lazy := Result{Strategy: "<lazy>", Figures: Figures{Polls: 2, Delay: 300}}
	eager := Result{Strategy: "auto", Figures: Figures{Polls: 8, Delay: 10}}
	unscored := Result{Strategy: "unscored", Figures: Figures{Polls: 1}}
	var out bytes.Buffer
	if err := WritePlot(&out, []Result{lazy, unscored, eager}, []Result{lazy, eager}); err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"text"`
		Dots  []struct {
			X float64 `xml:"cx,attr"`
			Y float64 `xml:"cy,attr"`
		} `xml:"circle"`
	}
	if err := xml.Unmarshal(out.Bytes(), &svg); err != nil {
		t.Fatal(err)
	}
	if len(svg.Dots) != 2 || svg.Dots[0].X <= svg.Dots[1].X || svg.Dots[0].Y <= svg.Dots[1].Y {
		t.Errorf("dots at %v, want auto to the right of and below the lazy rule", svg.Dots)
	}
	if !slices.Contains(svg.Texts, "<lazy>") || strings.Contains(out.String(), "%!") || strings.Contains(out.String(), "NaN") {
		t.Errorf("got %s", &out)
	}
}
