package db

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
)

// A stored value is a CRC-32C of the rest, a packing byte, and CBOR.
const (
	sealSize = crc32.Size + 1

	packedPlain = 0
	packedZstd  = 1

	// Smaller values, which every poll rewrites, would gain little for the time.
	compressFrom = 4 << 10
	largeValue   = 512 << 10
)

type codec struct {
	encoder cbor.UserBufferEncMode
	decoder cbor.DecMode
	crc     *crc32.Table
	// A packer works on only a few values at once, so large ones must not share with the rest.
	small, large func() packer
}

type packer struct {
	compressor   *zstd.Encoder
	decompressor *zstd.Decoder
}

func newPacker() packer {
	compressor, err1 := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(512<<10), zstd.WithLowerEncoderMem(true))
	decompressor, err2 := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
	if err := errors.Join(err1, err2); err != nil {
		panic(err) // the options are constants
	}
	return packer{compressor, decompressor}
}

func (c codec) packerFor(value []byte) packer {
	if len(value) > largeValue {
		return c.large()
	}
	return c.small()
}

var sharedCodec = sync.OnceValue(func() codec {
	encoder, err1 := cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.UserBufferEncMode()
	decoder, err2 := cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err := errors.Join(err1, err2); err != nil {
		panic(err) // the options are constants
	}
	return codec{encoder, decoder, crc32.MakeTable(crc32.Castagnoli), sync.OnceValue(newPacker), sync.OnceValue(newPacker)}
})

// scratch has buffers for CBOR on its way in or out. The decoder copies all that it keeps.
var scratch = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func putScratch(buffer *bytes.Buffer) {
	if buffer.Cap() <= largeValue {
		buffer.Reset()
		scratch.Put(buffer)
	}
}

func seal[T any](value T) ([]byte, error) {
	c := sharedCodec()
	buffer := scratch.Get().(*bytes.Buffer)
	defer putScratch(buffer)
	if err := c.encoder.MarshalToBuffer(&value, buffer); err != nil {
		return nil, fmt.Errorf("encode a record: %w", err)
	}
	content := buffer.Bytes()
	packing := byte(packedPlain)
	if len(content) >= compressFrom {
		packed := scratch.Get().(*bytes.Buffer)
		defer putScratch(packed)
		content = c.packerFor(content).compressor.EncodeAll(content, packed.AvailableBuffer())
		*packed = *bytes.NewBuffer(content)
		packing = packedZstd
	}
	sealed := append(make([]byte, sealSize, sealSize+len(content)), content...)
	sealed[crc32.Size] = packing
	binary.BigEndian.PutUint32(sealed, crc32.Checksum(sealed[crc32.Size:], c.crc))
	return sealed, nil
}

// Intact reports whether a stored value passes its checksum.
func Intact(sealed []byte) bool {
	return len(sealed) > sealSize && binary.BigEndian.Uint32(sealed) == crc32.Checksum(sealed[crc32.Size:], sharedCodec().crc)
}

// Lacks reports whether a text is surely in neither a record's key nor any string of its value, without decoding that.
func Lacks(key, sealed, text []byte) bool {
	plain := len(sealed) > sealSize && sealed[crc32.Size] == packedPlain
	return plain && !bytes.Contains(sealed, text) && !bytes.Contains(key, text)
}

func unseal[T any](sealed []byte) (value T, err error) {
	if !Intact(sealed) {
		return value, ErrDamaged
	}
	c := sharedCodec()
	plain := sealed[sealSize:]
	if sealed[crc32.Size] != packedPlain {
		buffer := scratch.Get().(*bytes.Buffer)
		defer putScratch(buffer)
		plain, err = c.packerFor(plain).decompressor.DecodeAll(plain, buffer.AvailableBuffer())
		*buffer = *bytes.NewBuffer(plain)
	}
	if err == nil {
		err = c.decoder.Unmarshal(plain, &value)
	}
	if err != nil {
		return value, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return value, nil
}
