package proxy

import (
	"runtime"
	"sync"
	"weak"
)

// bodiesInUse finds the large bodies that have left the cache, but that slow
// readers still keep in memory. Otherwise each of those could hold a copy of its own.
type bodiesInUse struct{ bodies sync.Map } // variant to weak.Pointer[body]

// findOr returns the body that is still in memory, or else builds it.
func (l *bodiesInUse) findOr(v variant, build func() (*body, error)) (*body, error) {
	if known, ok := l.bodies.Load(v); ok {
		if b := known.(weak.Pointer[body]).Value(); b != nil {
			return b, nil
		}
	}
	b, err := build()
	if err == nil && len(b.bytes) > writePiece {
		pointer := weak.Make(b)
		l.bodies.Store(v, pointer)
		runtime.AddCleanup(b, func(v variant) { l.bodies.CompareAndDelete(v, pointer) }, v)
	}
	return b, err
}
