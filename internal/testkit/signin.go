package testkit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
)

// UseEndedSignIns sets Gemini CLI to sign in with a personal Google account, and Qwen Code to use
// Qwen OAuth. A server on loopback stands in for Google: it issues a token, and then turns the account
// down as the Code Assist service does.
func (h *Home) UseEndedSignIns() {
	h.t.Helper()
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/token":
			_, _ = io.WriteString(w, `{"access_token": "fake-google-token", "token_type": "Bearer", "expires_in": 3600}`)
		case strings.HasSuffix(r.URL.Path, ":loadCodeAssist"):
			_, _ = io.WriteString(w, `{"ineligibleTiers": [{"tierId": "free-tier",
				"reasonMessage": "This client is no longer supported for Gemini Code Assist for individuals."}]}`)
		default:
			_, _ = io.WriteString(w, `{"done": true}`)
		}
	}))
	h.t.Cleanup(google.Close)
	h.Setenv("CODE_ASSIST_ENDPOINT", google.URL)
	// Unlike a user's credentials, this kind names its own token server, so nothing is sent to Google.
	h.Write("subject-token", "fake-subject-token")
	h.Write(".gemini/oauth_creds.json", fmt.Sprintf(`{"type": "external_account", "audience": "scripted",
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": %q, "credential_source": {"file": %q}}`,
		google.URL+"/token", filepath.Join(h.Dir, "subject-token")))
	h.MergeJSON(".gemini/settings.json", `{"security": {"auth": {"selectedType": "oauth-personal"}}}`)
	h.MergeJSON(".qwen/settings.json", `{"security": {"auth": {"selectedType": "qwen-oauth"}}}`)
}
