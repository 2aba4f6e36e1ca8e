package schedule

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A stored State is a version byte, the weekly counts, unsigned varints (the
// scalars, then each post's distance from the one before) and a CRC-32.
const stateVersion = 2

var errDamaged = errors.New("schedule: the stored state is damaged")

func (s *State) scalars(version byte) []*int64 {
	scalars := []*int64{&s.enrolled, &s.polled, &s.found, &s.backoffWait, &s.aimdWait, &s.undated, &s.lag.proven, &s.lag.allowed}
	if version == 1 {
		return scalars[:5]
	}
	return scalars
}

// MarshalBinary encodes the state in under 2 KiB. It never fails.
func (s State) MarshalBinary() ([]byte, error) {
	if s.polled == 0 {
		return nil, nil
	}
	data := make([]byte, 0, 64+len(s.weekly)+3*len(s.posts))
	data = append(append(data, stateVersion), s.weekly[:]...)
	for _, field := range s.scalars(stateVersion) {
		data = binary.AppendUvarint(data, uint64(*field))
	}
	var previous int64
	for _, t := range s.posts {
		data = binary.AppendUvarint(data, uint64(t-previous))
		previous = t
	}
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), nil
}

// UnmarshalBinary decodes what MarshalBinary wrote; no bytes give the zero
// State. On an error the state is left as it was.
func (s *State) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		*s = State{}
		return nil
	}
	if data[0] == 0 || data[0] > stateVersion {
		return fmt.Errorf("schedule: the stored state has version %d, and this release reads up to version %d", data[0], stateVersion)
	}
	end := len(data) - crc32.Size
	if end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return errDamaged
	}
	decoded, ok := decodeState(data[0], data[1:end])
	if !ok {
		return errDamaged
	}
	*s = decoded
	return nil
}

func decodeState(version byte, body []byte) (s State, ok bool) {
	body = body[copy(s.weekly[:], body):]
	scalars := s.scalars(version)
	numbers := make([]int64, 0, min(len(body), len(scalars)+maxPosts))
	for len(body) > 0 {
		n, size := binary.Uvarint(body)
		if size <= 0 || n > latest || len(numbers) == cap(numbers) {
			return s, false
		}
		numbers = append(numbers, int64(n))
		body = body[size:]
	}
	if len(numbers) < len(scalars) {
		return s, false
	}
	for i, field := range scalars {
		*field = numbers[i]
	}
	var t int64
	s.posts = numbers[len(scalars):]
	for i, gap := range s.posts {
		t += gap
		s.posts[i] = t
	}
	return s, s.polled > 0 && max(t, s.enrolled, s.found) <= s.polled && max(s.lag.proven, s.lag.allowed) <= maxLag+lagMargin &&
		s.backoffWait == classicBounds(s.backoffWait) && s.aimdWait == classicBounds(s.aimdWait)
}
