package document

import (
	"encoding/json"
	"strings"
)

// jsonItem reads an item that is JSON Feed already. A member of the wrong type
// is passed over, where gofeed's parser would refuse the whole item.
func jsonItem(raw []byte) Item {
	var written struct {
		Item
		ID        json.RawMessage `json:"id"`
		Author    Author          `json:"author"` // version 1
		Tags      json.RawMessage `json:"tags"`
		Published string          `json:"date_published"`
		Modified  string          `json:"date_modified"`
	}
	_ = json.Unmarshal(raw, &written)
	item := written.Item
	item.ID = jsonID(written.ID)
	item.URL = strings.TrimSpace(item.URL)
	if len(item.Authors) == 0 {
		item.Authors = []Author{written.Author}
	}
	var list string
	if json.Unmarshal(written.Tags, &item.Tags) != nil && json.Unmarshal(written.Tags, &list) == nil {
		item.Tags = strings.Split(list, ",")
	}
	item.Published = parseDate(written.Published)
	item.Modified = parseDate(written.Modified)
	return item
}

// jsonID reads an id, which may be written as a number.
func jsonID(raw []byte) string {
	if len(raw) > 0 && strings.IndexByte("-0123456789", raw[0]) >= 0 {
		return string(raw)
	}
	var id string
	_ = json.Unmarshal(raw, &id) // any other type is no id
	return strings.TrimSpace(id)
}
