package db

import "feedweir/store/internal/engine"

const counters = Table[int](engine.Meta)

// A Counter is a stored number, by its key. One that was never written is zero.
type Counter string

// Get reads the number.
func (c Counter) Get(r Reader) (int, error) { return OrZero(counters.Get(r, string(c))) }

// Lock reads the number, and keeps other transactions from changing it.
func (c Counter) Lock(t *Tx) (int, error) { return OrZero(counters.Lock(t, string(c))) }

// Add changes the number, though not to below zero, and returns the result.
func (c Counter) Add(t *Tx, delta int) (int, error) {
	count, err := c.Lock(t)
	if err != nil {
		return 0, err
	}
	count += delta
	if count <= 0 {
		return 0, counters.Delete(t, string(c))
	}
	return count, counters.Put(t, string(c), count)
}
