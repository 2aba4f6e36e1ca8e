package proxy

import (
	"context"
	"errors"
	"hash/maphash"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"feedweir/store/access"
	"feedweir/store/db"
)

// permitLife is how often a permit in use is checked afresh, which tells the store that its key still reads the feed.
const permitLife = 24 * time.Hour

// A permit is an access.Pass in memory. It holds until its feed's terms or its key change.
type permit struct {
	feedID  string
	address string
	terms   uint64 // a hash of the feed's, to keep a permit small
	// redirect is where the reader is sent, if anywhere.
	redirect  string
	temporary bool
	// location is the publisher's URL, if the reader asked by that.
	location []string

	key     *readerKey // nil for the operator's address
	checked check
	expires int64 // Unix seconds

	last atomic.Pointer[cachedLink]
}

// A cachedLink is the Link header that a feed has in one state, at one address.
// It does not point to that state, which would then stay in memory as long as the permit.
type cachedLink struct {
	versions
	link [1]string
}

var termsSeed = maphash.MakeSeed()

func newPermit(pass *access.Pass) *permit {
	return &permit{
		feedID: pass.Feed.ID, address: pass.Address, terms: maphash.Comparable(termsSeed, pass.Feed.Terms()),
		redirect: pass.Redirect(), temporary: pass.Feed.Settings.RedirectTemporary,
	}
}

// A lookup is what a reader asked for: an address of ours, or all that follows /feed with its key.
type lookup struct {
	text  string
	byURL bool
	key   *readerKey
}

// admit lets an exchange read a feed. It takes the permit from memory if that still holds, and from find otherwise.
func (p *Proxy) admit(ctx context.Context, x *exchange, asked lookup, find func(context.Context) (access.Pass, error)) error {
	held, ok := p.permits.GetIfPresent(asked)
	if ok && held.key.unchangedSince(held.checked) {
		state, err := p.state(ctx, held.feedID)
		ok = err == nil && held.covers(state)
		x.state = state
		x.permit = held
		if ok && (held.key == nil || p.storeIsDown() || (held.checked.resyncs == p.resyncs.Load() && x.now.Unix() < held.expires)) {
			return nil
		}
	} else {
		ok = false
	}
	fresh, err := p.findPermit(ctx, x, find)
	if err != nil {
		if ok && isStoreFailure(err) && ctx.Err() == nil {
			p.markStoreDown()
			return nil // no change was heard of, so the permit stands
		}
		p.permits.Invalidate(asked)
		return err
	}
	x.permit = fresh
	if x.redirected() {
		return nil // which takes no copy of the feed
	}
	state, fetched, err := p.stateFor(ctx, x, fresh.feedID)
	if err != nil {
		return err
	}
	if !fresh.covers(state) || (fetched && !fresh.key.unchangedSince(fresh.checked)) {
		// Something changed while the reader waited. This node may also be yet to hear of a change that find saw.
		state.feed.changes.Add(1)
		return errChanged
	}
	x.state = state
	x.fetched = x.fetched || fetched
	x.now = p.now()
	asked.text = strings.Clone(asked.text)
	p.permits.Set(asked, fresh)
	return nil
}

// stateFor waits for a feed's first fetch, unless it is for a delivery.
func (p *Proxy) stateFor(ctx context.Context, x *exchange, id string) (state *feedState, fetched bool, err error) {
	if x.r != nil {
		return p.awaitState(ctx, id)
	}
	state, err = p.state(ctx, id)
	return state, false, err
}

var errChanged = refusal{http.StatusBadGateway, "the feed's settings have just changed; try again"}

// admitWithRetries is admit, again if the feed's terms or the key changed meanwhile.
func (p *Proxy) admitWithRetries(ctx context.Context, x *exchange, asked lookup, find func(context.Context) (access.Pass, error)) error {
	err := p.admit(ctx, x, asked, find)
	for tries := 1; errors.Is(err, errChanged) && tries < 3; tries++ {
		err = p.admit(ctx, x, asked, find)
	}
	return err
}

func (p *Proxy) findPermit(ctx context.Context, x *exchange, find func(context.Context) (access.Pass, error)) (*permit, error) {
	before := p.keys.changes.Load()
	resyncs := p.resyncs.Load()
	pass, err := find(ctx)
	if err != nil {
		return nil, err
	}
	fresh := newPermit(&pass)
	x.fetched = x.fetched || !pass.Feed.HasCopy()
	if x.asked.URL != "" {
		fresh.location = []string{x.asked.URL}
	}
	if pass.KeyID != "" {
		fresh.key = p.keys.withID(pass.KeyID)
		fresh.checked = p.keys.checkOf(fresh.key, before, resyncs)
		fresh.expires = p.now().Add(permitLife).Unix()
	}
	return fresh, nil
}

// covers reports whether the permit was given on the terms that a state has.
func (m *permit) covers(state *feedState) bool { return m.terms == state.operator.terms }

// admitAddress lets an exchange read the feed at what follows /f/.
func (p *Proxy) admitAddress(ctx context.Context, x *exchange, address string) error {
	// Most addresses are ids, which need no permit of their own.
	if len(address) == access.OperatorAddressLength {
		_, replaced := p.permits.GetEntryQuietly(lookup{text: address})
		if !replaced {
			state, err := p.state(ctx, address)
			if err == nil && state.operator.address == address {
				x.state = state
				x.permit = state.operator
				return nil
			} else if err != nil && isStoreFailure(err) {
				return err
			}
		}
	}
	return p.admitWithRetries(ctx, x, lookup{text: address}, func(ctx context.Context) (access.Pass, error) {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		pass, err := p.store.Access.Resolve(ctx, address)
		if err == nil {
			p.store.Access.NoteRead(ctx, &pass)
		}
		return pass, err
	})
}

// recheck fails if the exchange's feed changed hands while its body was built, as that may then be of the new terms.
func (p *Proxy) recheck(ctx context.Context, x *exchange) error {
	if x.state.epoch == p.epoch(x.state.feed) {
		return nil
	}
	state, err := p.state(ctx, x.state.feed.id)
	if errors.Is(err, db.ErrNotFound) || (err == nil && !x.permit.covers(state)) {
		return errChanged
	}
	return nil
}

// linkOf returns the Link header of an exchange.
func (p *Proxy) linkOf(x *exchange) []string {
	last := x.permit.last.Load()
	current := x.state.versions()
	if last != nil && last.versions == current {
		return last.link[:]
	}
	if last != nil && x.permit.key != nil && p.config.PublicURL != "" {
		p.bodies.forget(variant{id: x.permit.feedID, versions: last.versions, address: x.permit.address})
	}
	// With no public URL these are relative: a Host header is not ours to cache.
	base := p.config.PublicURL
	address := x.permit.address
	links := []string{link(feedURL(base, address), "canonical")}
	if base != "" {
		links = append(links, link(hubURL(base), "hub"), link(feedURL(base, address), "self"))
	}
	if x.state.archive != 0 {
		links = append(links, link(archiveURL(base, address, x.state.archive), "prev-archive"))
	}
	last = &cachedLink{current, [1]string{strings.Join(links, ", ")}}
	x.permit.last.Store(last)
	return last.link[:]
}

// redirected reports whether the reader is to be sent elsewhere. Filters, history and the original have no other place.
func (x *exchange) redirected() bool {
	return x.permit.redirect != "" && x.part == "" && x.params == (params{}) && x.r != nil
}

func (p *Proxy) redirect(x *exchange) {
	p.requests.Add(1)
	status := http.StatusMovedPermanently
	if x.permit.temporary {
		status = http.StatusTemporaryRedirect
	}
	header := x.w.Header()
	header.Set("Location", x.permit.redirect)
	header.Set("Cache-Control", "no-store")
	x.w.WriteHeader(status)
}
