package proxy

import (
	"encoding/hex"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"feedweir/store/db"
	"feedweir/store/feeds"
	"feedweir/store/history"
)

func (p *Proxy) serveArchive(x *exchange, name string) error {
	page, err := strconv.ParseInt(name, 10, 64)
	if err != nil || page <= 0 || feeds.Version(page) > x.state.archive {
		return db.ErrNotFound
	}
	v := x.state.window(x.permit.address).as(kindArchive, feeds.Version(page), p.base(x.r))
	v.coding = negotiate(x.r.Header["Accept-Encoding"])
	b, err := p.body(x.r.Context(), x.state, v)
	if err != nil {
		return err
	}
	links := []string{link(feedURL(v.base, v.address), "current")}
	if b.older != 0 {
		links = append(links, link(archiveURL(v.base, v.address, b.older), "prev-archive"))
	}
	// A page shares the validators of the whole history, as its frame and retractions change with that.
	return p.sendUnlessHeld(x, b, p.heldVersion(x.state, x.r.Header) >= b.version, func(header http.Header) {
		header["Link"] = []string{strings.Join(links, ", ")}
		if p.config.PublicURL == "" {
			markPrivate(header) // its links come from the request
		}
	})
}

func (p *Proxy) sendUnlessHeld(x *exchange, b *body, held bool, adjust func(http.Header)) error {
	if !held {
		return p.send(x, http.StatusOK, b, adjust)
	}
	adjust(p.setHeader(x, &b.validators))
	p.sendNotModified(x)
	return nil
}

// serveOriginal asks the store every time: the original may change at any poll, with no new version.
func (p *Proxy) serveOriginal(x *exchange) error {
	if feeds.IsView(x.state.feed.id) {
		return refusal{http.StatusNotFound, "a view has no original: it is made from its sources"}
	}
	if err := p.timePoll(x); err != nil {
		return err
	}
	feed, err := p.store.Feeds.Get(x.r.Context(), x.state.feed.id)
	if err != nil {
		return err
	}
	v := variant{id: feed.ID, kind: kindOriginal, original: feed.Edition.Original.Sum, coding: negotiate(x.r.Header["Accept-Encoding"])}
	b, err := p.body(x.r.Context(), x.state, v)
	if err != nil {
		return err
	}
	p.noteVisit(x)
	held := strings.Contains(x.r.Header.Get("If-None-Match"), strings.Trim(b.etag[0], `W/"`))
	return p.sendUnlessHeld(x, b, held, func(header http.Header) {
		header["Link"] = []string{link(feedURL(p.config.PublicURL, x.permit.address), "canonical")}
	})
}

func originalBody(original history.Original) *body {
	edition := &original.Feed.Edition
	b := &body{contentType: []string{originalType(edition)}}
	b.etag = []string{`W/"` + hex.EncodeToString(edition.Original.Sum[:]) + `"`}
	b.setBytes(original.Bytes)
	return b
}

// originalType names the format that the bytes really have, with the charset that the publisher gave.
func originalType(edition *feeds.Edition) string {
	mediaType, _, _ := strings.Cut(edition.Format.ContentType(), ";")
	if _, parameters, err := mime.ParseMediaType(edition.Original.ContentType); err == nil && parameters["charset"] != "" {
		return mime.FormatMediaType(mediaType, map[string]string{"charset": parameters["charset"]})
	}
	return mediaType
}
