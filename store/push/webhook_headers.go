package push

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	maxHeaders     = 20
	maxHeaderBytes = 8 << 10
)

// A WebhookHeader is one extra header of a webhook's requests.
type WebhookHeader struct {
	Name  string `cbor:"name"`
	Value string `cbor:"value"`
}

// WebhookHeaders are a webhook's extra headers.
type WebhookHeaders []WebhookHeader

// Check refuses headers that could not be sent as they are. Its errors quote no value.
func (headers WebhookHeaders) Check() error {
	if len(headers) > maxHeaders {
		return fmt.Errorf("a webhook may have %d headers", maxHeaders)
	}
	reserved := []string{"connection", "content-encoding", "content-length", "host", "te", "trailer", "transfer-encoding", "upgrade", "user-agent", "webhook-id", "webhook-signature", "webhook-timestamp"}
	var seen []string
	size := 0
	for i, header := range headers {
		name := strings.ToLower(header.Name)
		size += len(name) + len(header.Value)
		switch {
		case size > maxHeaderBytes:
			return fmt.Errorf("a webhook's headers may have %d bytes in all", maxHeaderBytes)
		case !httpguts.ValidHeaderFieldName(header.Name):
			return fmt.Errorf("header %d needs a name without spaces or a colon, like Authorization", i+1)
		case slices.Contains(reserved, name):
			return fmt.Errorf("the header %s is set by feedweir", header.Name)
		case slices.Contains(seen, name):
			return fmt.Errorf("the header %s is given twice", header.Name)
		case !httpguts.ValidHeaderFieldValue(header.Value):
			return fmt.Errorf("the value of %s must be one line of text", header.Name)
		}
		seen = append(seen, name)
	}
	return nil
}
