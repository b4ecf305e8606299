package hub_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// post sends a request to the project's own hub, as its master unless header says otherwise.
func post(p *product.Project, path, body string, header map[string]string) (int, string) {
	p.T.Helper()
	request, _ := http.NewRequest(http.MethodPost, p.Status().URL+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+p.Run("token", "--role", "master"))
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host, request.Close = header["Host"], true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.T.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func as(p *product.Project, role api.Role) *product.Project {
	return p.With("OYAKATA_TOKEN="+p.Run("token", "--role", string(role)), "OYAKATA_URL="+p.Status().URL)
}

func TestEveryRouteNeedsATokenAndRefusesOtherSites(t *testing.T) {
	t.Parallel()
	p := product.New(t, shellForMaster)
	p.Serve()
	promoted := strings.Replace(p.Run("token", "--role", "observer"), "observer", "operator", 1)
	for path, body := range map[string]string{"/mcp": `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, "/api/v1/tasks": `{"worker":"shell","prompt":"true"}`} {
		for _, c := range []struct {
			name, value string
			want        int
		}{
			{"Origin", p.Status().URL, 200},
			{"Authorization", "", 401},
			{"Authorization", "Bearer wrong", 401},
			{"Authorization", "Bearer " + promoted, 401},
			{"Host", "example.com", 403},
			{"Host", "127.0.0.1.example.com", 403},
			{"Origin", "http://example.com", 403},
			{"Origin", "http://127.0.0.1:1", 403},
			{"Origin", "null", 403},
		} {
			if got, text := post(p, path, body, map[string]string{c.name: c.value}); got != c.want {
				t.Errorf("%s with %s %q: got %d %s, want %d", path, c.name, c.value, got, text, c.want)
			}
		}
	}
	if tasks := product.JSON[[]api.Task](p, "tasks"); len(tasks) != 1 {
		t.Errorf("%d tasks, want only the one that was allowed", len(tasks))
	}
}

func TestTheMasterHasOnlyThePowerThatTheOperatorGranted(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {cat: {command: [cat], access: read}, shell: {concurrency: 2}}")
	p.Serve()
	master := as(p, api.Master)
	master.Fails(4, "not in available_workers (cat, master)", "delegate", "-w", "shell", "true")
	master.Fails(4, "limited to read", "delegate", "-w", "cat", "--access", "edit", "hello")
	master.Expect(master.Run("delegate", "-w", "cat", "hello"), api.Done, "hello")
	master.Fails(4, "available_workers", "retry", "1", "-w", "shell")
	p.Wait(p.Shell("true"))
	master.Fails(4, "available_workers", "retry", "2")
	master.Fails(4, "available_workers", "reply", "2", "echo a script of my own")
	for _, command := range []string{"reload", "stop", "token --role master", "gc", "serve", "start"} {
		master.Fails(4, "operator", strings.Fields(command)...)
	}
	for _, path := range []string{"reload", "stop", "tokens", "gc"} {
		if status, _ := post(p, "/api/v1/"+path, "{}", nil); status != http.StatusForbidden {
			t.Errorf("POST %s by the master: %d", path, status)
		}
	}
	observer := as(p, api.Observer)
	observer.Run("log", "1")
	observer.Fails(4, "observer role may not delegate", "delegate", "-w", "cat", "hello")
	observer.Fails(4, "may not cancel", "cancel", "--all")
	if got := toolNames(t, p.MCP(api.Observer)); got != "get_diff get_log get_tasks read_board wait" {
		t.Errorf("an observer's tools: %s", got)
	}
}

func TestAWorkersTokenCannotDelegateAndDiesWithTheAttempt(t *testing.T) {
	t.Parallel()
	p := product.New(t, "")
	id := p.Shell(`echo "$OYAKATA_TOKEN" > token` + "\n" + p.Gate("go"))
	token := p.AwaitFile("token")
	worker := p.With("OYAKATA_TOKEN="+token, "OYAKATA_URL="+p.Status().URL)
	worker.Run("tasks")
	worker.Fails(4, "worker role may not delegate", "delegate", "-w", "shell", "true")
	if got := toolNames(t, p.MCPWith(token, "2025-06-18")); got != "ask_master get_diff get_tasks post read_board" {
		t.Errorf("a worker's tools: %s", got)
	}
	p.Write("go", "")
	p.Wait(id)
	worker.Fails(4, "has ended", "tasks")
}

func TestSecretsReachNoLogNoBoardAndNoOtherVendor(t *testing.T) {
	t.Parallel()
	secrets := []string{"sk-ant-0123456789", "ghp_abcdefghijkl"}
	p := product.New(t, "workers: {show: {command: [env], env: {PASSED_KEY: '${ANTHROPIC_API_KEY}'}}}").
		With("ANTHROPIC_API_KEY="+secrets[0], "GITHUB_TOKEN="+secrets[1], "OYAKATA_OTHER=1", "COLOUR=green")
	got := p.Expect(p.Run("delegate", "-w", "show", "go"), api.Done, "").Result
	product.Contains(t, got, "COLOUR=green", "GITHUB_TOKEN=[redacted]", "PASSED_KEY=[redacted]", "OYAKATA_TOKEN=[redacted]", "OYAKATA_TRACE_ID="+p.Task("1").TraceID)
	for _, absent := range []string{"ANTHROPIC_API_KEY", "OYAKATA_OTHER", "OYAKATA_STATE_DIR"} {
		if strings.Contains(got, absent) {
			t.Errorf("the worker got %s", absent)
		}
	}
	err := filepath.WalkDir(p.State, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			if strings.Contains(string(data), secrets[0]) || strings.Contains(string(data), secrets[1]) {
				t.Errorf("%s holds a secret", path)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnAutomaticRestartUsesTheApprovedConfiguration(t *testing.T) {
	t.Parallel()
	p := product.New(t, "workers: {cat: {command: [cat]}}")
	m := stdio(p, "2025-06-18")
	p.Write("AGENT.yaml", shellForMaster)
	p.KillHub()
	m.Call("get_tasks", nil)
	m.Fails("not in available_workers", "delegate", product.Args{"worker": "shell", "prompt": "true"})
}
