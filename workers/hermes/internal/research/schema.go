package research

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Schemas are written as text because servers generate properties in the order given, and the order
// matters: a claim is better for following its quotation. The bounds stop a small model rambling.

func objectSchema(pairs ...string) json.RawMessage {
	var names, properties []string
	for i := 0; i < len(pairs); i += 2 {
		names = append(names, fmt.Sprintf("%q", pairs[i]))
		properties = append(properties, fmt.Sprintf("%q:%s", pairs[i], pairs[i+1]))
	}
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s]}`, strings.Join(properties, ","), strings.Join(names, ","))
}

func stringSchema(maxLength int) string {
	return fmt.Sprintf(`{"type":"string","maxLength":%d}`, maxLength)
}

func arraySchema(item string, minItems, maxItems int) string {
	return fmt.Sprintf(`{"type":"array","items":%s,"minItems":%d,"maxItems":%d}`, item, minItems, maxItems)
}
