package websub

import (
	"net/url"
	"slices"
	"strings"

	"feedweir/store/feeds"
	"feedweir/store/push"
)

const (
	youTubeHub   = "https://pubsubhubbub.appspot.com/"
	youTubeTopic = "https://www.youtube.com/xml/feeds/videos.xml?channel_id="

	// maxHubs bounds the requests that one feed can have us make in a round.
	maxHubs = 4
)

// discover returns where a feed may be subscribed to (§4). It takes nil for a removed feed.
//
// The topic is the publisher's own self link, exactly as written: some hubs
// verify a near miss and then stay silent. The address that we poll never
// stands in for it, as that may hold a secret.
func discover(feed *feeds.Feed) push.Offer {
	if feed == nil || !feed.Active() || feed.Edition.Version == 0 {
		return push.Offer{}
	}
	offer := push.Offer{Topic: feed.Edition.Self}
	for _, hub := range feed.Edition.Hubs {
		if webURL(hub) != nil && !slices.Contains(offer.Hubs, hub) && len(offer.Hubs) < maxHubs {
			offer.Hubs = append(offer.Hubs, hub)
		}
	}
	if channel := youTubeChannel(feed.URL); channel != "" {
		offer = push.Offer{Topic: youTubeTopic + url.QueryEscape(channel), Hubs: []string{youTubeHub}}
	}
	switch topic := webURL(offer.Topic); {
	case len(offer.Hubs) == 0:
		return push.Offer{}
	case topic == nil:
		return push.Offer{Obstacle: "The feed names a hub, but no self link to subscribe to."}
	case topic.User != nil:
		return push.Offer{Obstacle: "The feed's self link holds credentials, so its hub is not told about it."}
	}
	return offer
}

// youTubeChannel recognises a channel's feed. One form of it names no hub, and
// the other's self link lacks the channel.
func youTubeChannel(feedURL string) string {
	u := webURL(feedURL)
	if u == nil || strings.TrimPrefix(u.Host, "www.") != "youtube.com" || strings.TrimPrefix(u.Path, "/xml") != "/feeds/videos.xml" {
		return ""
	}
	return u.Query().Get("channel_id")
}

// webURL returns nil for all but an absolute http or https URL.
func webURL(address string) *url.URL {
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" || len(address) > feeds.MaxURLLength {
		return nil
	}
	return u
}
