package webhook

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"feedweir/store/push"
	"feedweir/websub/internal/peer"
)

// longestChatPause caps a chat's Retry-After, which Discord has given in milliseconds.
const longestChatPause = time.Hour

// An attempt is one request, and what came of it.
type attempt struct {
	push.WebhookAttempt
	reply peer.Reply
	// summary is Problem for the log: without the receiver's words, which may repeat a private entry.
	summary string
}

// post signs a message and sends it.
func (s *Sender) post(ctx context.Context, hook *push.Webhook, m message) attempt {
	a := attempt{WebhookAttempt: push.WebhookAttempt{At: s.store.Now(), ID: m.id, Type: m.kind, Events: m.events, Shortened: m.shortened}}
	began := time.Now()
	header, err := headerOf(hook, m, a.At)
	if err == nil {
		a.reply, err = peer.Exchange(ctx, s.client, http.MethodPost, addressOf(&hook.Settings), header, m.Body)
	}
	a.Status = a.reply.Status
	a.Took = time.Since(began)
	switch {
	case err != nil:
		a.summary = fmt.Sprintf("The receiver could not be reached: %v", err)
		a.Problem = a.summary + "."
	case a.Status/100 == 3:
		a.summary = "The receiver answered " + a.reply.StatusName()
		a.Problem = a.summary + ". Redirects are not followed, so give the final address."
	case !a.reply.Succeeded():
		a.summary = "The receiver answered " + a.reply.StatusName()
		a.Problem = peer.Quote(a.summary, reasonIn(a.reply.Head), secretsOf(&hook.Settings)...)
	}
	return a
}

func headerOf(hook *push.Webhook, m message, at time.Time) (http.Header, error) {
	signer, err := standardwebhooks.NewWebhook(hook.Secret)
	if err != nil {
		return nil, err
	}
	signature, err := signer.Sign(m.id, at, m.Body)
	if err != nil {
		return nil, err
	}
	header := m.Header.Clone()
	for _, extra := range hook.Settings.Headers {
		header.Set(extra.Name, extra.Value)
	}
	header.Set(standardwebhooks.HeaderWebhookID, m.id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(at.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return header, nil
}

// addressOf adds wait=true for Discord, which otherwise answers 204 to a message that it does not save.
func addressOf(settings *push.WebhookSettings) string {
	u, err := url.Parse(settings.URL)
	if err != nil || settings.Format != push.FormatDiscord {
		return settings.URL
	}
	query := u.Query()
	query.Set("wait", "true")
	u.RawQuery = query.Encode()
	return u.String()
}

// reasonIn returns the words of a refusal. Discord has them in "message", ntfy in "error", and Slack as plain text.
func reasonIn(body []byte) string {
	var fields struct{ Message, Error string }
	_ = json.Unmarshal(body, &fields) // any other body is shown as it is
	return cmp.Or(fields.Message, fields.Error, string(body))
}

// secretsOf lists, longest first, the parts of a webhook's settings that a receiver's words may not show.
func secretsOf(settings *push.WebhookSettings) []string {
	var secrets []string
	for _, header := range settings.Headers {
		secrets = append(secrets, strings.Fields(header.Value)...)
	}
	if u, err := url.Parse(settings.URL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)), u.RawQuery)
		secrets = append(secrets, strings.Split(u.Path, "/")...)
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
	}
	// Hiding the likes of "api" would only garble the reason.
	const shortest = 6
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortest })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

func (a *attempt) taken() bool { return a.Problem == "" }

// refused reports whether the answer may be about this one message, and not about the receiver's state.
func (a *attempt) refused() bool {
	switch a.Status {
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusProxyAuthRequired,
		http.StatusRequestTimeout, http.StatusGone, http.StatusTooEarly, http.StatusTooManyRequests:
		return false
	default:
		return (a.Status/100 == 4 || a.Status == http.StatusInternalServerError) && a.reply.Header.Get("Retry-After") == ""
	}
}

// retriesBeforeNext is how often a refused event is repeated before the next is
// tried. A 500 is mostly a passing fault, so it gets some minutes.
func (a *attempt) retriesBeforeNext() int {
	if a.Status == http.StatusInternalServerError {
		return 7
	}
	return 1
}

// gone reports whether the receiver says that the webhook has ended. Discord
// bans senders that go on after a 404; from others that may be a proxy's, and pass.
func (a *attempt) gone(format push.WebhookFormat) bool {
	if a.Status != http.StatusNotFound {
		return a.Status == http.StatusGone
	}
	reason := strings.TrimSpace(reasonIn(a.reply.Head))
	return format == push.FormatDiscord ||
		format == push.FormatSlack && slices.Contains([]string{"no_service", "no_team", "channel_not_found", "Unknown Webhook"}, reason)
}

// pause returns how long the receiver asked to be left alone.
func (a *attempt) pause(format push.WebhookFormat, now time.Time) time.Duration {
	pause := peer.RetryAfter(a.reply.Header.Get("Retry-After"), now)
	if format == push.FormatJSON {
		return pause
	}
	// Discord sends this with every reply, and always in seconds.
	reset, err := time.ParseDuration(a.reply.Header.Get("X-RateLimit-Reset-After") + "s")
	if err == nil && reset > 0 && (a.Status == http.StatusTooManyRequests || a.reply.Header.Get("X-RateLimit-Remaining") == "0") {
		pause = reset
	}
	return min(pause, longestChatPause)
}
