package upstream

import (
	"context"
	"net/netip"
	"net/url"

	"feedweir/store/feeds"
)

// CheckPublic is CheckURL without the networks that --allow-net has opened.
func (c *Client) CheckPublic(ctx context.Context, rawURL string) error {
	target, err := url.Parse(rawURL)
	if err != nil || !isWeb(target) {
		return notWebURL()
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	addresses, err := c.guard.resolver.LookupNetIP(ctx, "ip", target.Hostname())
	if err != nil {
		return explain(err)
	}
	public := c.guard
	public.allowed = []netip.Prefix{public.nat64} // which leads only to public IPv4 addresses
	for _, address := range addresses {
		if public.check(address) != nil {
			return fail(feeds.CauseRefused, "the page is on a private network, and not on its feed's own host")
		}
	}
	return nil
}
