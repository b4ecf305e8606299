package testkit

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"

	"oyakata/internal/testkit/vendorweb"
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
			_, _ = io.WriteString(w, vendorweb.PersonalAccountRefused)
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

// UseVendorsServers leaves the user with a key for each CLI and the vendors' default settings, telemetry and
// updates included. The user's proxy leads to web, whose certificates the user trusts.
func (h *Home) UseVendorsServers(web *vendorweb.Web) {
	h.t.Helper()
	for _, name := range []string{"GOOGLE_GEMINI_BASE_URL", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"} {
		h.Setenv(name, "")
	}
	h.Write("authority.pem", web.Authority)
	h.Setenv("NODE_EXTRA_CA_CERTS", filepath.Join(h.Dir, "authority.pem"))
	h.Setenv("SSL_CERT_FILE", filepath.Join(h.Dir, "authority.pem"))
	h.Setenv("HTTPS_PROXY", web.ProxyURL)
	h.Setenv("HTTP_PROXY", web.ProxyURL)
	h.Setenv("CODEX_API_KEY", OpenAIKey)
	h.Setenv("OPENAI_BASE_URL", "https://dashscope.aliyuncs.com/compatible-mode/v1")
	h.Write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}}`)
	h.Write(".qwen/settings.json", `{"security": {"auth": {"selectedType": "openai"}}}`)
	h.Write(".codex/config.toml", "")
}

// LoginFiles name, by kind of worker, the file under Dir in which UseSubscriptions leaves an expired token.
var LoginFiles = map[string]string{"gemini": ".gemini/oauth_creds.json", "claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}

// CodingPlanKey is the key of Qwen Code's subscription, which has no token to refresh.
const CodingPlanKey = "fake-coding-plan-key"

// UseSubscriptions replaces the keys of UseVendorsServers by what each CLI saves when a subscriber signs in.
func (h *Home) UseSubscriptions() {
	h.t.Helper()
	for _, name := range []string{"GEMINI_API_KEY", "ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"} {
		h.Setenv(name, "")
	}
	tokens := strings.NewReplacer("ACCESS", vendorweb.ExpiredToken, "REFRESH", vendorweb.RefreshToken)
	h.Write(LoginFiles["gemini"], tokens.Replace(`{"access_token": "ACCESS", "refresh_token": "REFRESH", "token_type": "Bearer", "expiry_date": 1000}`))
	h.Write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "oauth-personal"}}}`)
	h.Write(".env", "GOOGLE_CLOUD_PROJECT=licensed\n")
	h.Write(LoginFiles["claude"], tokens.Replace(`{"claudeAiOauth": {"accessToken": "ACCESS", "refreshToken": "REFRESH", "expiresAt": 1000,
		"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}}`))
	h.Write(LoginFiles["codex"], tokens.Replace(`{"auth_mode": "chatgpt", "last_refresh": "2001-01-01T00:00:00Z",
		"tokens": {"id_token": "ACCESS", "access_token": "ACCESS", "refresh_token": "REFRESH", "account_id": "fake-account"}}`))
	h.MergeJSON(".qwen/settings.json", fmt.Sprintf(`{"env": {"BAILIAN_CODING_PLAN_API_KEY": %q}, "model": {"name": "qwen3-coder-plus"},
		"modelProviders": {"openai": [{"id": "qwen3-coder-plus", "baseUrl": "https://coding.dashscope.aliyuncs.com/v1", "envKey": "BAILIAN_CODING_PLAN_API_KEY"}]}}`,
		CodingPlanKey))
}
