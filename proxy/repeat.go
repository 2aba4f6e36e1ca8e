package proxy

import "net/http"

// A repeater is a ResponseWriter whose server can answer an equal request by itself, for up to a second.
type repeater interface {
	// Repeat takes the reply's whole body. Admit is asked before each repeat, with only the client's addresses.
	Repeat(body []byte, admit func(client *http.Request) bool)
}

// offerRepeat follows a reply that depends on nothing but the request and the store.
// Body is nil for a 304. Any signal ends the offer, so no repeat is out of date.
func (p *Proxy) offerRepeat(x *exchange, b *body) {
	server, able := x.w.(repeater)
	if !able || x.fetched || x.params.chosen() || (b != nil && len(b.bytes) >= worthAFile) {
		return
	}
	var sent []byte
	if b != nil && x.r.Method == http.MethodGet {
		sent = b.bytes
	}
	signals, feed, now := x.signals, x.state.feed, x.now
	key, agent := x.permit.key, agentOf(x.r)
	server.Repeat(sent, func(client *http.Request) bool {
		if p.signals.Load() != signals {
			return false
		}
		p.countReader(feed, p.readerOf(key, agent, client), now)
		p.requests.Add(1)
		if b == nil {
			p.notModified.Add(1)
		} else {
			p.bytesSent.Add(int64(len(sent)))
		}
		return true
	})
}
