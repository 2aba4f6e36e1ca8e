package proxy

import (
	"bytes"
	"io"
	"slices"
	"testing"
)

func TestFewBodiesHaveFilesAndTheUnreadGiveWay(t *testing.T) {
	p := &popular{largest: 2 * worthAFile}
	defer p.close()
	newBody := func(fill byte, size int) *body {
		b := &body{window: true}
		b.setBytes(bytes.Repeat([]byte{fill}, size))
		return b
	}
	send := func(bodies ...*body) (withFiles int) {
		for range 3 * sendsForAFile {
			for _, b := range bodies {
				p.fileOf(b)
			}
		}
		for _, b := range bodies {
			if file := p.fileOf(b); file != nil {
				withFiles++
				if got, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<30)); err != nil || !bytes.Equal(got, b.bytes) {
					t.Fatalf("a file has %d bytes that are not its body's: %v", len(got), err)
				}
			}
		}
		return withFiles
	}
	if got := send(newBody(0, worthAFile-1), newBody(0, p.largest+1)); got != 0 {
		t.Errorf("%d bodies of the wrong size got files", got)
	}
	var early []*body
	for i := range popularFiles {
		early = append(early, newBody(byte(i), worthAFile))
	}
	if got := send(early...); got != popularFiles {
		t.Errorf("%d of the first bodies got files, want all", got)
	}
	late := newBody('z', worthAFile)
	send(append(slices.Clone(early), late)...)
	if late.transfer.demand.file.Load() != nil {
		t.Error("a body took the file of one that is sent as often")
	}
	if got := send(append(slices.Clone(early[1:]), late)...); got != popularFiles || early[0].transfer.demand.file.Load() != nil {
		t.Errorf("%d of the bodies in demand have files, want all, and none for the one that is not", got)
	}
}
