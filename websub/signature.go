package websub

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"strings"
)

const signatureHeader = "X-Hub-Signature"

// parseSignature reads a header of the form method=hex (§7.1). It returns the
// HMAC to feed the body to, and the sum that the header claims.
func parseSignature(header, secret string) (mac hash.Hash, claimed []byte, ok bool) {
	method, digits, _ := strings.Cut(header, "=")
	var digest func() hash.Hash
	switch strings.ToLower(strings.TrimSpace(method)) {
	case "sha1": // all that the largest hubs use, and still sound in an HMAC
		digest = sha1.New
	case "sha256":
		digest = sha256.New
	case "sha384":
		digest = sha512.New384
	case "sha512":
		digest = sha512.New
	default:
		return nil, nil, false
	}
	mac = hmac.New(digest, []byte(secret))
	claimed, err := hex.DecodeString(strings.TrimSpace(digits))
	return mac, claimed, err == nil && len(claimed) == mac.Size()
}

func sign(body []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
