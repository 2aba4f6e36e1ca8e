package hosts_test

import (
	"testing"

	"feedweir/store/polling/hosts"
)

func TestProviderOf(t *testing.T) {
	for host, want := range map[string]string{
		"staff.tumblr.com": "*.tumblr.com", "a.b.substack.com": "*.substack.com", "feeds.example.co.uk": "*.example.co.uk",
		"cook.blogspot.com": "*.blogspot.com", "cook.wordpress.com": "*.wordpress.com", "a.example.com:8080": "*.example.com:8080",
		// Unrelated sites behind one CDN, platform or dynamic DNS.
		"d111.cloudfront.net": "", "a.netlify.app": "", "a.github.io": "", "a.pages.dev": "", "a.duckdns.org": "",
		"example.com": "", "www.example.com": "", "example.co.uk": "", "localhost": "", "localhost:80": "",
		"192.0.2.1": "", "192.0.2.1:8080": "", "[2001:db8::1]": "", "[2001:db8::1]:8080": "",
	} {
		if got := hosts.ProviderOf(host); got != want {
			t.Errorf("ProviderOf(%q) = %q, want %q", host, got, want)
		}
	}
}
