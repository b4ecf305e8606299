package bulletin

import (
	"encoding/json"

	"oyakata/internal/phrase"
)

// phraseColumn scans a column that holds a phrase as JSON. An empty column says nothing.
type phraseColumn struct{ into *phrase.Phrase }

func (c phraseColumn) Scan(value any) error {
	stored, _ := value.(string)
	if stored == "" || stored == `""` {
		return nil
	}
	return json.Unmarshal([]byte(stored), c.into)
}

// translatableColumn is phraseColumn for a phrase whose English has a column of its own. One that cannot be
// read is left out, since the English says the same.
type translatableColumn phraseColumn

func (c translatableColumn) Scan(value any) error {
	_ = phraseColumn(c).Scan(value)
	return nil
}

// translatable returns what to store in such a column: nothing, if the English column says all.
func translatable(p phrase.Phrase) any {
	if p.IsText() {
		return `""`
	}
	return asJSON(p)
}
