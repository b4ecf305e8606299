package llm

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	providerOllama = "ollama"
	providerOpenAI = "openai"

	suggested    = "gemma3"
	llamaCommand = "llama-server -hf ggml-org/gemma-3-4b-it-GGUF --ctx-size 16384"
	howToStart   = "Install Ollama, then run `ollama serve` and `ollama pull %s`; or start LM Studio's server with `lms server start`."

	connectTimeout = 30 * time.Second
	// guessTimeout bounds the listing of a usual port, where anything might be listening.
	guessTimeout = 2 * time.Second
)

var (
	// usual is where Ollama, LM Studio and llama-server listen, in order of preference.
	usual         = []string{"127.0.0.1:" + ollamaPort, "127.0.0.1:1234", "127.0.0.1:8080"}
	answerTimeout = 300 * time.Millisecond
)

// Connect finds the server and model that the options mean, in two round trips as a rule, or returns
// an *Error. With no URL it tries only OLLAMA_HOST if that is set, and else the usual loopback ports.
func Connect(ctx context.Context, o Options) (*Model, error) {
	o.Model, o.Window = strings.TrimSpace(o.Model), max(o.Window, 0)
	if o.LocalOnly && Forwarded(o.Model) {
		return nil, notLocal(o.Model)
	}
	servers, guessed, e := candidates(o)
	if e != nil {
		return nil, e
	}
	limited, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	type result struct {
		model *Model
		err   *Error
	}
	results := make([]chan result, len(servers))
	for i, s := range servers {
		results[i] = make(chan result, 1)
		go func() {
			model, e := connectTo(limited, s, o, guessed)
			results[i] <- result{model, e}
		}()
	}
	var best *Model
	for _, next := range results {
		r := <-next
		switch m := r.model; {
		case m != nil && (o.Model != "" || isGemma(m.Name)):
			return m, nil
		case m != nil && (best == nil || m.Tools && !best.Tools):
			best = m
		case e == nil:
			e = r.err
		}
	}
	switch {
	case best != nil:
		return best, nil
	case ctx.Err() != nil:
		return nil, interrupted(ctx)
	case e != nil:
		return nil, e
	default:
		return nil, fail(NoModel, "no model server answers at %s. %s", strings.Join(usual, ", "), startAdvice(o))
	}
}

// Answers reports whether a model server answers at all, with or without models, within about 300 ms.
func Answers(ctx context.Context, o Options) bool {
	servers, guessed, _ := candidates(o)
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	answers := make(chan bool, len(servers))
	for _, s := range servers {
		go func() {
			c, e := list(ctx, s, o.Provider)
			answers <- c != nil || !guessed && !e.unreached && e.Kind != NoModel && e.Kind != Mistake
		}()
	}
	for range servers {
		if <-answers {
			return true
		}
	}
	return false
}

// candidates returns the servers to try. The key goes only to a URL that was given.
func candidates(o Options) (servers []*server, guessed bool, e *Error) {
	if o.Provider != "" && o.Provider != providerOllama && o.Provider != providerOpenAI {
		return nil, false, fail(Mistake, "unknown provider %q; it is ollama or openai, or empty to detect it", o.Provider)
	}
	var urls []string
	var key string
	if url := strings.TrimSpace(o.URL); url != "" {
		urls, key = []string{url}, envValue(o.Env, "BASE_URL_API_KEY")
	} else if host := envValue(o.Env, "OLLAMA_HOST"); host != "" {
		urls = []string{host}
	} else {
		urls, guessed = usual, true
	}
	for _, url := range urls {
		a, ok := parseAddress(url)
		if !ok {
			shown := url[strings.LastIndex(url, "@")+1:] // without a password
			return nil, false, fail(Mistake, "%q is not a model server's URL, such as http://127.0.0.1:%s", shown, ollamaPort)
		}
		servers = append(servers, newServer(a, key, o.LocalOnly))
	}
	return servers, guessed, nil
}

// connectTo returns neither a model nor an error if a guessed address has no model server.
func connectTo(ctx context.Context, s *server, o Options, guessed bool) (*Model, *Error) {
	listing := ctx
	if guessed {
		var cancel context.CancelFunc
		listing, cancel = context.WithTimeout(ctx, guessTimeout)
		defer cancel()
	}
	c, e := list(listing, s, o.Provider)
	switch {
	case c != nil:
		return c.open(ctx, o)
	case guessed && strings.Contains(e.Message, "Loading model"): // llama-server, starting
		return nil, e
	case guessed:
		return nil, nil
	case e.unreached:
		e = fail(NoModel, "%s. %s", e.Message, startAdvice(o))
		e.unreached = true
		return nil, e
	case e.Kind == NoModel && o.Provider == providerOpenAI && o.Model != "":
		return compatibleModel(s, entry{id: o.Model, tools: true}, o), nil // a gateway need not list its models
	case e.Kind == NoModel:
		return nil, fail(NoModel, "%s. Check the URL; for a server that lists no models, name the model and the provider openai. %s", e.Message, startAdvice(o))
	default:
		return nil, e
	}
}

// list returns a catalog or an error. Ollama is asked first, since it also answers under /v1.
func list(ctx context.Context, s *server, provider string) (*catalog, *Error) {
	if provider != providerOpenAI {
		switch c, e := listOllama(ctx, s); {
		case c != nil:
			return c, nil
		case e != nil && (e.unreached || provider == providerOllama):
			return nil, e
		case provider == providerOllama:
			return nil, fail(Mistake, "%s is not Ollama; leave the provider empty to detect it", s.root)
		}
	}
	return listCompatible(ctx, s)
}

func startAdvice(o Options) string {
	return fmt.Sprintf(howToStart, cmp.Or(o.Model, suggested))
}
