package sandbox

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// directingSuffixes end the keys by which a login tells a CLI where to send it, what to read or what to
// run. They are compared in lower case.
var directingSuffixes = []string{
	"url", "uri", "endpoint", "domain", "host", "issuer", "source", "command", "executable", "helper", "_file", "path", "source_credentials",
}

// onlyRefreshes reports whether changed may replace the operator's login. A CLI that runs unconfined
// will read it, so it may bring new tokens, but no new directions.
func onlyRefreshes(original, changed []byte) bool {
	var before, after map[string]any
	if json.Unmarshal(original, &before) != nil { // such as an encrypted one
		return len(bytes.TrimSpace(changed)) > 0 && !json.Valid(changed)
	}
	return json.Unmarshal(changed, &after) == nil && len(after) > 0 && sameDirections(before, after)
}

// sameDirections reports whether two objects agree on their directing keys, as do the objects that both hold.
// A new object must have no type: in OpenCode's file that is a further login, which can name a server of settings.
func sameDirections(before, after map[string]any) bool {
	for _, object := range []map[string]any{before, after} {
		for key := range object {
			if directs(key) && !reflect.DeepEqual(before[key], after[key]) {
				return false
			}
		}
	}
	for key, value := range after {
		was, wasObject := before[key].(map[string]any)
		is, isObject := value.(map[string]any)
		if wasObject && isObject && !sameDirections(was, is) || !wasObject && is["type"] != nil {
			return false
		}
	}
	return true
}

func directs(key string) bool {
	key = strings.ToLower(key)
	return key == "type" || key == "file" || slices.ContainsFunc(directingSuffixes, func(suffix string) bool { return strings.HasSuffix(key, suffix) })
}
