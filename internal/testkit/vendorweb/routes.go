package vendorweb

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
)

// RefreshToken is the only token for which the sign-in servers issue a new access token.
const RefreshToken = "fake-refresh-token"

// PageHost serves PageText at every path.
const (
	PageHost = "docs.example.com"
	PageText = "The manual says to fold twice."
)

// The access tokens of a subscription. Codex reads them as JWTs, and the other CLIs do not look inside.
var (
	ExpiredToken   = token(time.Unix(1e9, 0))
	RefreshedToken = token(time.Unix(4e9, 0))
)

// token returns an unsigned JWT with the claims of a ChatGPT account.
func token(expiry time.Time) string {
	claims := fmt.Sprintf(`{"exp": %d, "email": "user@example.com",
		"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "fake-account", "chatgpt_user_id": "fake-user"}}`, expiry.Unix())
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + ".unsigned"
}

// routes serves each vendor's endpoints, and only under that vendor's host.
func (w *Web) routes() http.Handler {
	mux := http.NewServeMux()
	for _, route := range []string{"platform.claude.com/v1/oauth/token", "auth.openai.com/oauth/token", "oauth2.googleapis.com/token"} {
		mux.HandleFunc("POST "+route, refresh)
	}
	mux.Handle("POST oauth2.googleapis.com/tokeninfo", fixed(`{"expires_in": 3600, "scope": "openid"}`))
	mux.HandleFunc("POST cloudcode-pa.googleapis.com/v1internal:loadCodeAssist", checkLicence)
	mux.Handle("POST cloudcode-pa.googleapis.com/v1internal:onboardUser", fixed(`{"done": true}`))
	mux.Handle("GET api.anthropic.com/api/web/domain_info", fixed(`{"can_fetch": true}`))
	mux.HandleFunc("GET "+PageHost+"/", func(out http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(out, PageText) })
	mux.Handle("GET chatgpt.com/backend-api/wham/accounts/check", fixed(`{"accounts": [
		{"id": "fake-account", "workspace_backend_origin": "NO_CONSTRAINT", "account_routing_override": "NO_CONSTRAINT"}]}`))
	mux.HandleFunc("POST cloudcode-pa.googleapis.com/v1internal:generateContent", w.codeAssist)
	mux.HandleFunc("POST cloudcode-pa.googleapis.com/v1internal:streamGenerateContent", w.codeAssist)
	for _, route := range []string{
		"api.anthropic.com/v1/messages", "generativelanguage.googleapis.com/v1beta/models/", "coding.dashscope.aliyuncs.com/v1/chat/completions",
		"dashscope.aliyuncs.com/compatible-mode/v1/chat/completions",
	} {
		mux.HandleFunc("POST "+route, func(out http.ResponseWriter, r *http.Request) { w.model(out, r, r.URL.Path) })
	}
	for _, route := range []string{"api.openai.com/v1/responses", "chatgpt.com/backend-api/codex/responses"} {
		mux.HandleFunc("POST "+route, func(out http.ResponseWriter, r *http.Request) { w.model(out, r, "/v1/responses") })
		// On this status Codex gives up its WebSocket at once.
		mux.HandleFunc("GET "+route, func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusUpgradeRequired) })
	}
	w.addCopilot(mux)
	return mux
}

func fixed(body string) http.HandlerFunc {
	return func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(out, body)
	}
}

// refresh answers OAuth's request for a new access token.
func refresh(out http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte(RefreshToken)) {
		http.Error(out, `{"error": "invalid_grant"}`, http.StatusBadRequest)
		return
	}
	fixed(fmt.Sprintf(`{"access_token": %q, "id_token": %[1]q, "refresh_token": %q, "token_type": "Bearer", "expires_in": 36000,
		"scope": "user:inference user:profile"}`, RefreshedToken, RefreshToken))(out, r)
}

// checkLicence turns down a Google account that names no Cloud project, as the Code Assist service does.
func checkLicence(out http.ResponseWriter, r *http.Request) {
	answer := `{"currentTier": {"id": "standard-tier"}}`
	if body, _ := io.ReadAll(r.Body); !bytes.Contains(body, []byte("cloudaicompanionProject")) {
		answer = PersonalAccountRefused
	}
	fixed(answer)(out, r)
}

// PersonalAccountRefused is what Code Assist answers a personal Google account.
const PersonalAccountRefused = `{"ineligibleTiers": [{"tierId": "free-tier",
	"reasonMessage": "This client is no longer supported for Gemini Code Assist for individuals."}]}`

// model passes a request on to this path of the model server.
func (w *Web) model(out http.ResponseWriter, r *http.Request, path string) {
	body, err := plainBody(r)
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	_, _ = out.Write(w.ask(out, r, path, body))
}

// codeAssist serves the API of a Google sign-in, which is Gemini's in an envelope.
func (w *Web) codeAssist(out http.ResponseWriter, r *http.Request) {
	var envelope struct {
		Model   string
		Request json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&envelope); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	_, method, _ := strings.Cut(r.URL.Path, ":")
	answer := bytes.TrimSpace(w.ask(out, r, "/v1beta/models/"+envelope.Model+":"+method, envelope.Request))
	event, streamed := bytes.CutPrefix(answer, []byte("data:"))
	switch {
	case streamed:
		fmt.Fprintf(out, "data: {\"response\": %s}\n\n", event)
	case bytes.HasPrefix(answer, []byte(`{"error"`)): // a failure has no envelope
		_, _ = out.Write(answer)
	default:
		fmt.Fprintf(out, `{"response": %s}`, answer)
	}
}

// ask sends the model server a body with the headers of r. It writes the answer's header, and returns its body.
func (w *Web) ask(out http.ResponseWriter, r *http.Request, path string, body []byte) []byte {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, w.modelURL+path, bytes.NewReader(body))
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return nil
	}
	request.Header = r.Header.Clone()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		http.Error(out, err.Error(), http.StatusBadGateway)
		return nil
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body) // a cut answer is the client's to notice
	maps.Copy(out.Header(), response.Header)
	out.Header().Del("Content-Length") // the caller may wrap the body
	out.WriteHeader(response.StatusCode)
	return answer
}

// plainBody undoes the compression that a CLI uses only with its own vendor.
func plainBody(r *http.Request) ([]byte, error) {
	switch r.Header.Get("Content-Encoding") {
	case "gzip":
		reader, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, err
		}
		return io.ReadAll(reader)
	case "zstd":
		reader, err := zstd.NewReader(r.Body)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		return io.ReadAll(reader)
	}
	return io.ReadAll(r.Body)
}
