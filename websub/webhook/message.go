package webhook

import (
	"bytes"
	"encoding/json"
	"net/http"

	"feedweir/store/events"
	"feedweir/store/events/changelog"
	"feedweir/store/push"
	"feedweir/websub/webhook/chat"
)

// maxShortField is the most bytes that a field of a shortened entry keeps as they are.
const maxShortField = 1024

// A message is the content of one request.
type message struct {
	chat.Message
	id        string
	kind      changelog.EventType
	events    int
	shortened bool
}

func messageOf(format push.WebhookFormat, event events.Event) message {
	content := chat.Message{Header: http.Header{"Content-Type": {"application/json"}}, Body: event.JSON}
	if format != push.FormatJSON {
		content = chat.One(format, event)
	}
	return message{Message: content, id: event.ID.String(), kind: event.Type, events: 1}
}

// An object is JSON whose fields pass through unread, whatever an event comes to hold.
type object map[string]json.RawMessage

func encode[T object | string](value T) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it cannot fail for a string, or for fields that were decoded
	return bytes.TrimSpace(text.Bytes())
}

// shorten cuts an entry's long plain texts, drops its other long fields, and
// marks the event. Markup and links are dropped, as a part of them would be wrong.
func shorten(body []byte) (short []byte, changed bool) {
	var event, data, entry object
	if json.Unmarshal(body, &event) != nil || json.Unmarshal(event["data"], &data) != nil || json.Unmarshal(data["entry"], &entry) != nil {
		return nil, false
	}
	for name, value := range entry {
		if len(value) <= maxShortField || name == "id" {
			continue
		}
		changed = true
		var text string
		plain := name == "title" || name == "summary" || name == "content_text"
		if plain && json.Unmarshal(value, &text) == nil {
			entry[name] = encode(cut(text))
		} else {
			delete(entry, name)
		}
	}
	data["entry"] = encode(entry)
	data["shortened"] = json.RawMessage("true")
	event["data"] = encode(data)
	return encode(event), changed
}

// renumber gives an event a new id, and keeps the old one as original_id.
func renumber(body []byte, id string) ([]byte, error) {
	var event object
	if err := json.Unmarshal(body, &event); err != nil {
		return nil, err
	}
	event["original_id"] = event["id"]
	event["id"] = encode(id)
	return encode(event), nil
}
