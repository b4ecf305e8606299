package orchestrator

import (
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

func TestAnAuditRowIsTranslatedOnlyByPhrasesThatSayWhatItsHashCovers(t *testing.T) {
	words := phrase.Sprintf("node %s", "a")
	for stored, want := range map[string]string{"node a": "ノード a", "node b": "node b"} {
		row := api.AuditRow{Detail: stored, Endpoint: stored, DetailWords: words, EndpointWords: words}
		translateAudit(&row, phrase.Japanese)
		if row.Detail != want || row.Endpoint != want {
			t.Errorf("got %+v, want %q", row, want)
		}
	}
}
