package hub

import (
	"testing"

	"oyakata/internal/api"
)

func TestAConfigurationWithoutItsPathIsRefusedRatherThanIgnored(t *testing.T) {
	_, err := parseConfig(api.ConfigFile{Source: []byte("security_policy: {isolation: required}")})
	if api.CodeOf(err) != api.Invalid {
		t.Fatalf("got %v", err)
	}
	if _, err := parseConfig(api.ConfigFile{}); err != nil {
		t.Fatalf("having no file was refused: %v", err)
	}
}
