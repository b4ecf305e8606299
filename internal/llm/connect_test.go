package llm

import (
	"fmt"
	"strings"
	"testing"
)

// fakeOllama has models given as "NAME CAPABILITY...", where "remote" marks an alias of a cloud model.
func fakeOllama(t *testing.T, models ...string) *fake {
	r := routes{}
	var tags []string
	for _, model := range models {
		words := strings.Fields(model)
		remote := ""
		if strings.HasSuffix(model, " remote") {
			remote = `"remote_host":"https://cloud.example",`
		}
		tags = append(tags, fmt.Sprintf(`{"name":%q}`, words[0]))
		r["/api/show "+words[0]] = fmt.Sprintf(`{%s"capabilities":["%s"],"model_info":{"general.architecture":"a","a.context_length":32768}}`,
			remote, strings.Join(words[1:], `","`))
	}
	r["/api/tags"] = `{"models":[` + strings.Join(tags, ",") + `]}`
	return serve(t, r)
}

func connect(t *testing.T, o Options) *Model {
	t.Helper()
	m, err := Connect(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func usually(t *testing.T, servers ...*fake) {
	t.Cleanup(func() { usualAddresses = nil })
	usualAddresses = nil
	for _, f := range servers {
		usualAddresses = append(usualAddresses, f.URL)
	}
}

func TestOllamaIsFoundInTwoRequestsFromAnyURL(t *testing.T) {
	for _, path := range []string{"", "/", "/v1", "/v1/", "/api/chat", "/v1/chat/completions"} {
		for _, scheme := range []string{"", "http://"} {
			f := fakeOllama(t, "other:1b completion tools", "gemma3:4b completion")
			m := connect(t, Options{URL: scheme + f.Listener.Addr().String() + path})
			if m.Provider != providerOllama || m.URL != f.URL || m.Name != "gemma3:4b" || m.Tools || len(f.requests()) != 2 {
				t.Errorf("%q: got %+v after %v", path, m, f.requests())
			}
		}
	}
}

func TestChoosingAModel(t *testing.T) {
	for want, models := range map[string][]string{
		"gemma4:e4b": {"qwen:1b completion tools", "gemma3:4b completion", "gemma4:e4b completion tools"},
		"qwen:1b":    {"embeddinggemma:1b embedding", "gemma4:cloud completion tools", "gemma:alias completion tools remote", "plain:1b completion", "qwen:1b completion tools"},
		"plain:1b":   {"bge:1b embedding", "plain:1b completion"},
	} {
		if got := connect(t, Options{URL: fakeOllama(t, models...).URL}).Name; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	f := fakeOllama(t, "bge:1b embedding", "glm:cloud completion")
	_, err := Connect(t.Context(), Options{URL: f.URL})
	wantError(t, err, NoModel, "`OLLAMA_HOST="+f.URL+" ollama pull gemma3`")
}

func TestNames(t *testing.T) {
	f := fakeOllama(t, "openai/gpt-oss-20b completion", "llama3:latest completion", "llama3:70b completion", "google/gemma-3-4b completion",
		"gemma3n:e4b completion", "qwen:1b completion", "qwen:7b completion", "glm:cloud completion", "alias:1b completion remote", "bge:1b embedding")
	for name, want := range map[string]string{
		"gpt-oss:20b": "openai/gpt-oss-20b", "LLAMA3": "llama3:latest", "gemma3": "google/gemma-3-4b", "glm:cloud": "glm:cloud", "alias:1b": "alias:1b",
	} {
		if got := connect(t, Options{URL: f.URL, Model: name}).Name; got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for name, words := range map[string]string{
		"gpt-oss:120b": "ollama pull gpt-oss:120b", "qwen": "it has qwen:1b, qwen:7b.", "glm": "it has openai/", "alias": "not local", "bge:1b": "cannot chat",
	} {
		_, err := Connect(t.Context(), Options{URL: f.URL, Model: name})
		wantError(t, err, NoModel, words)
	}
}

func TestLocalOnlyNeverAsksAboutAForwardedModel(t *testing.T) {
	f := serve(t, routes{"/api/tags": `{"models":[{"name":"alias:latest","remote_host":"https://cloud.example"},{"name":"glm:cloud"}]}`})
	for _, name := range []string{"alias", "glm:cloud"} {
		_, err := Connect(t.Context(), Options{URL: f.URL, Model: name, LocalOnly: true})
		wantError(t, err, NoModel, "not local")
	}
	if got := f.requests(); len(got) != 1 {
		t.Errorf("asked %v", got)
	}
}

const listed = `{"data":[{"id":"text-embedding-x"},{"id":"m"}]}`

func TestWindowsAndCapabilities(t *testing.T) {
	native := fakeOllama(t, "m completion tools")
	llama := serve(t, routes{"/api/tags": `{"models":[{"name":"m"}],"data":[]}`, "/v1/models": listed,
		"/props": `{"default_generation_settings":{"n_ctx":2048},"chat_template_caps":{"supports_tools":false}}`})
	studio := func(instances string) *fake {
		const unexpected = `{"error":"Unexpected endpoint or method."}`
		return serve(t, routes{"/api/tags": unexpected, "/props": unexpected, "/v1/models": listed, "/api/v1/models": `{"models":[{"key":"m",
			"max_context_length":65536,"capabilities":{"trained_for_tool_use":true},"loaded_instances":[` + instances + `]}]}`})
	}
	router := serve(t, routes{"/v1/models": listed, "/props": `{"role":"router","default_generation_settings":{"n_ctx":0}}`,
		"/props?model=m": `{"default_generation_settings":{"n_ctx":3072},"chat_template_caps":{"supports_tools":false}}`})
	plain := serve(t, routes{"/v1/models": listed})
	for _, c := range []struct {
		server      *fake
		asked, want int
		tools       bool
		raise       string
	}{
		{native, 0, 16384, true, "larger window"},
		{native, 4096, 4096, true, "larger window"},
		{native, 1 << 20, 32768, true, "trained for no more than 32768"},
		{llama, 9999, 2048, false, "--ctx-size 16384"},
		{studio(`{"id":"m","config":{"context_length":12000}}`), 9999, 12000, true, "lms load m --context-length 24000"},
		{router, 0, 3072, false, "--ctx-size 16384"},
		{studio(""), 0, 4096, true, "lms load m"},
		{plain, 0, 8192, true, "larger context"},
		{plain, 9999, 9999, true, "larger context"},
	} {
		m := connect(t, Options{URL: c.server.URL, Window: c.asked})
		if m.Name != "m" || m.Window != c.want || m.Tools != c.tools || !strings.Contains(m.Raise.String(), c.raise) {
			t.Errorf("%+v: got %+v", c, m)
		}
	}
}

func TestLookingOnTheUsualPorts(t *testing.T) {
	nothing, website := deaf(t), serve(t, routes{"/api/tags": "<html>", "/v1/models": "<html>"})
	empty, qwen := fakeOllama(t), fakeOllama(t, "qwen:1b completion tools")
	gemma := serve(t, routes{"/v1/models": `{"data":[{"id":"google/gemma-3-4b"}]}`})

	usually(t, nothing, website)
	_, err := Connect(t.Context(), Options{})
	wantError(t, err, NoModel, "`ollama serve`", "`ollama pull gemma3`")
	if Answers(t.Context(), Options{}) {
		t.Error("a website is taken for a model server")
	}

	usually(t, nothing, empty)
	_, err = Connect(t.Context(), Options{})
	wantError(t, err, NoModel, "has no local model")
	if !Answers(t.Context(), Options{}) {
		t.Error("a server without models does not count as answering")
	}

	usually(t, empty, qwen, gemma)
	for name, want := range map[string]string{"": gemma.URL + "/v1", "qwen": qwen.URL} {
		if m := connect(t, Options{Model: name}); m.URL != want {
			t.Errorf("%q: got %+v", name, m)
		}
	}
}

func TestOllamaHostIsTheOnlyPlaceTried(t *testing.T) {
	other := fakeOllama(t, "gemma3:4b completion")
	usually(t, other)
	o := Options{Env: []string{"OLLAMA_HOST=" + deaf(t).URL}}
	_, err := Connect(t.Context(), o)
	wantError(t, err, NoModel, "`ollama serve`")
	if Answers(t.Context(), o) || other.requests() != nil {
		t.Errorf("a usual port was asked %v", other.requests())
	}
}

func TestOnlyOurKeyGoesOnlyToAGivenURL(t *testing.T) {
	cloud := []string{"OPENAI_API_KEY=cloud", "OLLAMA_API_KEY=cloud"}
	both := append([]string{"BASE_URL_API_KEY=our-own-key"}, cloud...)
	for _, c := range []struct {
		env   []string
		given bool
		want  string
	}{{both, true, "Bearer our-own-key"}, {both, false, ""}, {cloud, true, ""}} {
		f := fakeOllama(t, "m completion")
		usually(t, f)
		o := Options{Env: c.env}
		if c.given {
			o.URL = f.URL
		}
		connect(t, o)
		for _, r := range f.requests() {
			if r.authorization != c.want {
				t.Errorf("%+v: sent %+v", c, r)
			}
		}
	}
	_, err := Connect(t.Context(), Options{URL: serve(t, routes{"/v1/models": status(401, `{"error":"our-own-key is wrong"}`)}).URL, Env: both})
	wantError(t, err, refused, "[key] is wrong")
}

func TestBadOptions(t *testing.T) {
	_, err := Connect(t.Context(), Options{URL: "http://"})
	wantError(t, err, Mistake, "not a model server's URL")
	_, err = Connect(t.Context(), Options{Provider: "olama"})
	wantError(t, err, Mistake, "unknown provider")

	unlisted := serve(t, nil)
	_, err = Connect(t.Context(), Options{URL: unlisted.URL, Model: "m"})
	wantError(t, err, NoModel, "the provider openai")
	if m := connect(t, Options{URL: unlisted.URL, Model: "m", Provider: providerOpenAI}); m.Name != "m" {
		t.Errorf("got %+v", m)
	}
}
