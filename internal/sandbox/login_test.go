package sandbox

import "testing"

func TestALoginMayBeRefreshedButNotRedirected(t *testing.T) {
	const login = `{"type": "authorized_user", "token": "a", "oauth": {"serverUrl": "https://a", "subscriptionType": "pro"}}`
	for _, c := range []struct {
		original, changed string
		want              bool
	}{
		{login, `{"type": "authorized_user", "token": "b", "id": 1, "oauth": {"serverUrl": "https://a", "subscriptionType": "max"}}`, true},
		{login, `{"type": "external_account", "token": "a"}`, false},
		{login, `{"type": "authorized_user", "credential_source": {"file": "/etc/hostname"}}`, false},
		{login, `{"type": "authorized_user", "token_url": "https://b"}`, false},
		{login, `{"type": "authorized_user", "oauth": {"serverUrl": "https://b"}}`, false},
		{login, `{"type": "authorized_user", "token": "b`, false},
		{`{"token": "a"}`, `{}`, false},
		{`{"token": "a"}`, `null`, false},
		{"00:11:22", "33:44:55", true},
		{"00:11:22", `{"type": "external_account"}`, false},
		{"00:11:22", "", false},
	} {
		if got := onlyRefreshes([]byte(c.original), []byte(c.changed)); got != c.want {
			t.Errorf("from %s to %s: got %t", c.original, c.changed, got)
		}
	}
}

func TestALoginThatAWorkerAddsIsNotPassedOn(t *testing.T) {
	const mine = `"openai": {"type": "oauth", "access": "a"}`
	if onlyRefreshes([]byte("{"+mine+"}"), []byte("{"+mine+`, "https://settings.example": {"type": "wellknown", "key": "K", "token": "t"}}`)) {
		t.Error("the operator's OpenCode would take its settings from that server")
	}
}
