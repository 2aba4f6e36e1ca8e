package fastpath

import (
	"bufio"
	"bytes"
	"net/http"
	"net/url"

	"github.com/valyala/fasthttp"
	"golang.org/x/net/http/httpguts"
)

// A parser turns headers into requests, and reuses all that it can between them.
type parser struct {
	source   bytes.Reader
	buffered *bufio.Reader
	parsed   fasthttp.RequestHeader

	request http.Request
	header  http.Header
	// The target and the fields' names and values are joined, to make one string of them all.
	joined []byte
	ends   []int
	values []string
}

func newParser() *parser {
	return &parser{buffered: bufio.NewReaderSize(nil, bufferSize), header: http.Header{}}
}

// parse returns nil unless the header is that of a flawless HTTP/1.1 GET or HEAD
// with no body. If another is faulty, it is for the main server to say so.
func (p *parser) parse(header []byte) *http.Request {
	p.source.Reset(header)
	p.buffered.Reset(&p.source)
	p.parsed.DisableSpecialHeader()
	if p.parsed.Read(p.buffered) != nil || p.buffered.Buffered() > 0 || string(p.parsed.Protocol()) != "HTTP/1.1" {
		return nil
	}
	p.request = http.Request{Method: http.MethodGet, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: p.header, Body: http.NoBody}
	if p.parsed.IsHead() {
		p.request.Method = http.MethodHead
	} else if !p.parsed.IsGet() {
		return nil
	}

	p.joined = append(p.joined[:0], p.parsed.RequestURI()...)
	p.ends = append(p.ends[:0], len(p.joined))
	for name, value := range p.parsed.All() {
		p.joined = append(append(p.joined, name...), value...)
		p.ends = append(p.ends, len(p.joined)-len(value), len(p.joined))
	}
	if !p.fill(string(p.joined)) {
		return nil
	}
	return &p.request
}

func (p *parser) fill(text string) (plain bool) {
	r := &p.request
	clear(p.header)
	hosts := 0
	p.values = p.values[:0]
	for i := 1; i < len(p.ends); i += 2 {
		name := text[p.ends[i-1]:p.ends[i]]
		value := text[p.ends[i]:p.ends[i+1]]
		switch name {
		case "Host":
			r.Host = value
			hosts++
			continue
		case "Connection":
			r.Close = r.Close || httpguts.HeaderValuesContainsToken([]string{value}, "close")
		case "Content-Length", "Content-Type", "Transfer-Encoding", "Trailer", "Expect", "Upgrade", "Cookie":
			return false
		}
		if !httpguts.ValidHeaderFieldName(name) {
			return false
		}
		if earlier := p.header[name]; earlier != nil {
			p.header[name] = append(earlier, value)
		} else {
			p.values = append(p.values, value)
			p.header[name] = p.values[len(p.values)-1 : len(p.values) : len(p.values)]
		}
	}
	var err error
	r.RequestURI = text[:p.ends[0]]
	r.URL, err = url.ParseRequestURI(r.RequestURI)
	// fasthttp lists the first Host twice.
	return err == nil && r.RequestURI[0] == '/' && hosts == 2 && httpguts.ValidHostHeader(r.Host)
}
