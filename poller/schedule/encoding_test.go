package schedule

import (
	"encoding/binary"
	"hash/crc32"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTheLargestStateIsUnder2KiB(t *testing.T) {
	var dates []time.Time
	for i := range 1000 {
		dates = append(dates, time.Date(9999-9*i, time.January, 1, 0, 0, 0, 0, time.UTC))
	}
	state := enrol(dates[0], dates)
	if stored, _ := state.MarshalBinary(); len(state.posts) != maxPosts || len(stored) >= 2048 {
		t.Errorf("%d posts take %d bytes", len(state.posts), len(stored))
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	stored, _ := enrol(monday, every(time.Hour, 5, monday)).MarshalBinary()
	var state State
	for i := 1; i < len(stored); i++ {
		flipped := slices.Clone(stored)
		flipped[i] ^= 1
		if state.UnmarshalBinary(flipped) == nil || state.UnmarshalBinary(stored[:i]) == nil {
			t.Fatalf("damage at byte %d went unnoticed", i)
		}
	}
	stored[0] = 9
	if err := state.UnmarshalBinary(stored); err == nil || !strings.Contains(err.Error(), "version 9") {
		t.Errorf("got %v, want the version named", err)
	}
}

func FuzzAnyStateThatDecodesCanPlan(f *testing.F) {
	stored, _ := enrol(monday, every(5*time.Hour, 20, monday)).MarshalBinary()
	f.Add(stored[:len(stored)-crc32.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		var state State
		if state.UnmarshalBinary(binary.BigEndian.AppendUint32(slices.Clip(body), crc32.ChecksumIEEE(body))) != nil {
			return
		}
		for _, strategy := range Strategies() {
			plan, _ := Next(Policy{Strategy: strategy}, state, Poll{At: monday})
			if wait := plan.At.Sub(monday); wait < 15*time.Minute || wait > 24*time.Hour {
				t.Errorf("%s waits %v", strategy, wait)
			}
		}
	})
}

func TestAStateOfTheFirstVersionCarriesOver(t *testing.T) {
	polled := uint64(monday.Unix())
	stored := append([]byte{1}, make([]byte, hoursPerWeek)...)
	for _, n := range []uint64{polled - day, polled, polled - hour, 2 * hour, 3 * hour, polled - week, day} {
		stored = binary.AppendUvarint(stored, n)
	}
	var got State
	err := got.UnmarshalBinary(binary.BigEndian.AppendUint32(stored, crc32.ChecksumIEEE(stored)))
	now := monday.Unix()
	want := State{enrolled: now - day, polled: now, found: now - hour, backoffWait: 2 * hour, aimdWait: 3 * hour, posts: []int64{now - week, now - 6*day}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}
