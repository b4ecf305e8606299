package vendorweb

import (
	"net/http"
	"strings"
)

// GitHubToken is the only token that GitHub's servers take.
const GitHubToken = "gho_fakegithubtoken"

// addCopilot serves what Copilot CLI asks of GitHub, for an account with an individual plan.
func (w *Web) addCopilot(mux *http.ServeMux) {
	const host = "api.individual.githubcopilot.com"
	signedIn := func(route string, handler http.HandlerFunc) {
		mux.HandleFunc(route, func(out http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.Header.Get("Authorization"), " "+GitHubToken) {
				http.Error(out, `{"message": "Bad credentials"}`, http.StatusUnauthorized)
				return
			}
			handler(out, r)
		})
	}
	signedIn("GET api.github.com/user", fixed(`{"login": "user", "id": 1}`))
	signedIn("GET api.github.com/copilot_internal/user", fixed(`{"login": "user", "copilot_plan": "individual", "chat_enabled": true, "cli_enabled": true, "is_mcp_enabled": true,
		"endpoints": {"api": "https://`+host+`", "telemetry": "https://telemetry.individual.githubcopilot.com"}}`))
	signedIn("GET "+host+"/models", fixed(`{"data": [{"id": "gpt-5-mini", "name": "GPT-5 mini", "vendor": "OpenAI",
		"model_picker_enabled": true, "is_chat_default": true, "policy": {"state": "enabled"}, "supported_endpoints": ["/chat/completions"],
		"capabilities": {"type": "chat", "family": "gpt-5-mini", "supports": {"tool_calls": true, "streaming": true},
			"limits": {"max_context_window_tokens": 200000, "max_prompt_tokens": 128000, "max_output_tokens": 16000}}}]}`))
	signedIn("POST "+host+"/chat/completions", func(out http.ResponseWriter, r *http.Request) { w.model(out, r, "/v1/chat/completions") })
}
