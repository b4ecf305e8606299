package llm

import (
	"net/http"
	"testing"

	"oyakata/internal/api"
)

func TestWhichFailuresAnAgentReportsAsPassing(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"a rate limit":                 {status(429, ""), api.CauseExhausted},
		"a server's error":             {status(500, ""), api.CauseOutage},
		"a dropped connection":         {hangUp, api.CauseOutage},
		"no credits":                   {status(402, ""), api.CauseNoCredits},
		"a refused key":                {status(401, ""), ""},
		"a key refused twice in a row": {inTurn(status(529, ""), status(401, ""), status(401, "")), ""},
		"one refusal amid an overload": {inTurn(status(529, ""), status(401, ""), status(529, ""), status(529, "")), api.CauseExhausted},
		"one that Ollama cannot parse": {status(200, `{"error":"failed to parse JSON: invalid character"}`), ""},
		"one that Ollama finds cut":    {status(200, `{"error":"unexpected end of JSON input"}`), ""},
		"a call that cannot be parsed": {status(500, "The model produced output that does not match the expected peg-native format"), ""},
	} {
		m, _ := chatting(t, Options{}, c.answer)
		if _, err := m.Generate(t.Context(), Request{}); err == nil || CauseOf(err) != c.want {
			t.Errorf("%s: cause %q of %v", name, CauseOf(err), err)
		}
	}
}
