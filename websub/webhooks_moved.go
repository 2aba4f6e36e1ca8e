package websub

import (
	"log/slog"

	"feedweir/store"
	"feedweir/websub/webhook"
)

// Webhooks has moved to webhook.Sender.
type Webhooks = webhook.Sender

// NewWebhooks has moved to webhook.New.
func NewWebhooks(s *store.Store, client Client, log *slog.Logger) *Webhooks {
	return webhook.New(s, client, log)
}
