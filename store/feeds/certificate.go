package feeds

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"strings"
	"time"
)

// A Certificate describes a host's TLS certificate. Its names are the host's own text.
type Certificate struct {
	Fingerprint string    `cbor:"fingerprint"`
	Subject     string    `cbor:"subject,omitempty"`
	Issuer      string    `cbor:"issuer,omitempty"`
	Expires     time.Time `cbor:"expires,omitzero"`
}

// Fingerprint names a certificate by the SHA-256 of its DER form, in lower-case hex.
func Fingerprint(der []byte) string {
	digest := sha256.Sum256(der)
	return hex.EncodeToString(digest[:])
}

// ParseFingerprint reads a fingerprint as browsers and openssl print it, or takes
// that of a certificate in PEM. Blank text gives "".
func ParseFingerprint(typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return "", nil
	}
	if block, _ := pem.Decode([]byte(typed)); block != nil && block.Type == "CERTIFICATE" {
		return Fingerprint(block.Bytes), nil
	}
	typed = strings.ToLower(typed[strings.IndexByte(typed, '=')+1:])
	digits := strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimPrefix(typed, "sha256"), ":", "")), "")
	if digest, err := hex.DecodeString(digits); err != nil || len(digest) != sha256.Size {
		return "", errors.New("give the certificate's SHA-256 fingerprint, which has 64 hex digits, or the certificate in PEM")
	}
	return digits, nil
}
