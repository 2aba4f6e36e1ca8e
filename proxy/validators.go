package proxy

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"feedweir/store/db"
	"feedweir/store/feeds"
)

// validators name one version of a feed. They follow from its id and version
// alone, so they are the same on every node and after every restart. The
// values are ready to be put in a header.
type validators struct {
	version            feeds.Version
	etag, lastModified []string
}

func newValidators(id string, version feeds.Version) validators {
	// Weak, because the bytes differ by coding and by what a reader has missed.
	return validators{version, []string{`W/"` + opaqueTag(id, version) + `"`}, []string{version.Time().Format(http.TimeFormat)}}
}

// opaqueTag carries the version, and a check that tells our tags for this feed from all others.
func opaqueTag(id string, version feeds.Version) string {
	number := strconv.FormatInt(int64(version), 36)
	check := sha256.Sum256([]byte(id + number))
	return number + "." + hex.EncodeToString(check[:4])
}

// readerVersion returns the version that a reader holds, or zero if it holds none of ours.
func (state *feedState) readerVersion(header http.Header, now func() time.Time) feeds.Version {
	if lists := header["If-None-Match"]; len(lists) > 0 && lists[0] != "" {
		if lists[0] == state.etag[0] {
			return state.version
		}
		return state.newestTagged(lists)
	}
	dates := header["If-Modified-Since"]
	if len(dates) == 0 {
		return 0
	}
	if dates[0] == state.lastModified[0] {
		return state.version
	}
	date, _, _ := strings.Cut(dates[0], ";") // old clients append a length
	since, err := http.ParseTime(strings.Replace(date, "+0000", "GMT", 1))
	// A date in the future would give 304 until it came. A minute is allowed for another node's clock.
	if err != nil || since.Before(state.first.Time()) || (since.After(state.version.Time()) && since.Sub(now()) > time.Minute) {
		return 0
	}
	return feeds.Version(since.Unix())
}

// withholdOldDate leaves a body undated if the date is no later than the one that
// a reader sent beside its tag. libcurl drops such a body, but newsboat keeps the
// new tag all the same, and so would never be sent those entries again.
func withholdOldDate(request, reply http.Header) {
	dates := request["If-Modified-Since"]
	if len(dates) == 0 || len(request["If-None-Match"]) == 0 {
		return
	}
	held, err := http.ParseTime(dates[0])
	if err != nil {
		return
	}
	if date, err := http.ParseTime(reply.Get("Last-Modified")); err == nil && !date.After(held) {
		reply.Del("Last-Modified")
	}
}

// newestTagged reads tags as readers and front servers bend them: with or
// without W/ and quotes, in lists, and with a suffix such as -gzip.
func (state *feedState) newestTagged(lists []string) (newest feeds.Version) {
	const longestList = 32
	seen := 0
	for _, list := range lists {
		for tag := range strings.SplitSeq(list, ",") {
			seen++
			if seen > longestList {
				return newest
			}
			tag = strings.TrimSpace(tag)
			if tag == "*" {
				return state.version
			}
			tag = tag[strings.LastIndexByte(tag, '/')+1:]
			tag = strings.TrimLeft(tag, `"\`)
			number, _, _ := strings.Cut(tag, ".")
			version, err := strconv.ParseInt(number, 36, 64)
			if err == nil && strings.HasPrefix(tag, opaqueTag(state.feed.id, feeds.Version(version))) {
				newest = max(newest, feeds.Version(version))
			}
		}
	}
	return newest
}

// A version may run ahead of the clock, so after a restore its number may be
// given again, to other content. The ETag of each version since a restore
// therefore ends with a mark: a full stop, and the time of that restore.

// validatorsOf returns the validators that readers are sent.
func (p *Proxy) validatorsOf(id string, version feeds.Version) validators {
	return markedValidators(id, version, p.store.Restores())
}

func markedValidators(id string, version feeds.Version, restores []db.Restore) validators {
	v := newValidators(id, version)
	if mark := markOf(version, restores); mark != 0 {
		v.etag = []string{`W/"` + opaqueTag(id, version) + "." + strconv.FormatInt(int64(mark), 36) + `"`}
	}
	return v
}

// markOf returns the time of the last restore up to a version, or zero.
func markOf(version feeds.Version, restores []db.Restore) feeds.Version {
	for _, restore := range slices.Backward(restores) {
		if at := feeds.Version(restore.At.Unix()); at <= version {
			return at
		}
	}
	return 0
}

// lastRestore tells cached bodies from those of the same version that a failover has lost.
func (p *Proxy) lastRestore() feeds.Version { return markOf(math.MaxInt64, p.store.Restores()) }

// heldVersion returns the version up to which a reader has all that the store has, or zero.
func (p *Proxy) heldVersion(state *feedState, header http.Header) feeds.Version {
	version := state.readerVersion(header, p.store.Now)
	tags := header["If-None-Match"]
	if version == 0 || len(tags) == 0 || tags[0] == state.etag[0] {
		return version
	}
	return beforeLoss(state.feed.id, version, strings.Join(tags, ","), p.store.Restores())
}

// beforeLoss lowers a reader's version to just before the first restore that its tag does not know of.
func beforeLoss(id string, version feeds.Version, tags string, restores []db.Restore) feeds.Version {
	_, rest, tagged := strings.Cut(tags, opaqueTag(id, version))
	if !tagged {
		return version
	}
	var mark int64
	if digits, marked := strings.CutPrefix(rest, "."); marked {
		after := strings.TrimLeft(digits, "0123456789abcdefghijklmnopqrstuvwxyz")
		mark, _ = strconv.ParseInt(strings.TrimSuffix(digits, after), 36, 64) // a bent mark is none
	}
	for i, restore := range restores {
		// A mark beyond the last restore is of an earlier one, and the clock was set back between the two.
		if at := restore.At.Unix(); at > mark || (at < mark && i == len(restores)-1) {
			return min(version, feeds.Version(at-1))
		}
	}
	return version
}
