package llm

import (
	"net/http"
	"testing"
)

func TestEndpoint(t *testing.T) {
	for _, c := range []struct {
		url, host, want string
		loopback        bool
	}{
		{"", "", "127.0.0.1:11434", true},
		{"", "0.0.0.0", "127.0.0.1:11434", true},
		{"", ":99", "127.0.0.1:99", true},
		{"", "::1", "127.0.0.1:11434", true},
		{"", "box.example", "box.example:11434", false},
		{"http://LOCALHOST:1234/v1/", "box.example", "127.0.0.1:1234", true},
		{"https://me:pw@box.example/v1", "", "box.example:443", false},
		{"http://localhost.example", "", "localhost.example:80", false},
		{"http://localhost@box.example", "", "box.example:80", false},
		{"ftp://localhost", "", "", false},
	} {
		if got, loopback := Endpoint(c.url, []string{"OLLAMA_HOST=" + c.host}); got != c.want || loopback != c.loopback {
			t.Errorf("%+v: got %s, %v", c, got, loopback)
		}
	}
}

func TestPathsBehindAGateway(t *testing.T) {
	for path, want := range map[string][2]string{
		"/llm": {"/llm", "/llm/v1"}, "/llm/api/chat": {"/llm", "/llm/v1"}, "/api/v1": {"/api", "/api/v1"}, "/v4/chat/completions": {"/v4", "/v4"},
	} {
		if root, base := splitPath(path); [2]string{root, base} != want {
			t.Errorf("%s: got %s and %s", path, root, base)
		}
	}
}

func TestForwarded(t *testing.T) {
	for name, want := range map[string]bool{"glm:cloud": true, "gpt-oss:120b-CLOUD": true, "cloud": false, "my-cloud": false, "my-cloud:7b": false} {
		if Forwarded(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}

func TestLoopbackHasNoProxy(t *testing.T) {
	for url, want := range map[string]bool{"0.0.0.0": false, "LocalHost": false, "box.example": true} {
		a, _ := parseAddress(url)
		if got := newServer(a, "", Options{}).client.Transport.(*http.Transport).Proxy != nil; got != want {
			t.Errorf("%s: may use a proxy: %v", url, got)
		}
	}
}
