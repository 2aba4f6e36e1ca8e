package proxy

import (
	"runtime"
	"strings"
	"testing"
)

func TestSlowReadersShareABodyThatLeftTheCache(t *testing.T) {
	r := newRig(t, Config{CacheSize: 1})
	id := r.enrol(feedAddress, `<rss version="2.0"><channel><item><guid>1</guid><title>`+strings.Repeat("long ", writePiece/4)+`</title></item></channel></rss>`)
	h, err := r.state(t.Context(), id)
	r.must(err)
	held, err := r.body(t.Context(), h, h.plain())
	r.must(err)
	r.bodies.forget(h.plain())
	runtime.GC()
	if again, err := r.body(t.Context(), h, h.plain()); again != held {
		t.Errorf("the body was built again while a reader held it (%v)", err)
	}
}
