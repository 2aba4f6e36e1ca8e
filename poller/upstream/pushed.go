package upstream

import (
	"context"
	"io"
	"net/http"
)

// A PushDecoder undoes the codings of bodies that were sent to us, by the rules of a fetch.
type PushDecoder struct{ decoder decoder }

// NewPushDecoder returns a decoder that gives up on a body of more than maxSize bytes.
func NewPushDecoder(maxSize int64) PushDecoder { return PushDecoder{newDecoder(maxSize)} }

// Decode returns what a body with these headers stands for. The caller closes it.
func (d PushDecoder) Decode(ctx context.Context, header http.Header, coded io.Reader) (*Body, error) {
	return d.decoder.read(ctx, &http.Response{Header: header, Body: io.NopCloser(coded)})
}
