package soak

import (
	"bytes"
	"errors"
	"testing"

	"feedweir/cmd/feedbench/internal/synth"
)

func TestViewReaderNoticesFaults(t *testing.T) {
	feed := twoFeeds().feeds[0]
	right := feed.Span(4, 4)
	edited := func(from, to string) []byte { return bytes.Replace(right, []byte(from), []byte(to), 1) }
	for want, documents := range map[string][][]byte{
		"":                   {right, right},
		"of feed 0: [4]":     {feed.Span(2, 2)},
		"does not match":     {feed.Span(4, 5)},
		"is torn":            {right[:400]},
		"is altered":         {edited("more<", "less<")},
		"is listed twice":    {edited("<item>", string(feed.AppendEntry(nil, 4))+"<item>")},
		`and again as "0-x"`: {right, edited(">0-4<", ">0-x<")},
	} {
		reader := &viewReader{soak: &soak{record: twoFeeds()}, sources: []int{0}, ids: map[synth.Ref]string{}}
		var err error
		for _, document := range documents {
			err = errors.Join(err, reader.take(document))
		}
		wantFault(t, errors.Join(err, reader.shortfall()), want)
	}
}
