package llm

import (
	"cmp"
	"context"
	"strings"
	"time"

	"oyakata/internal/phrase"
)

const (
	providerOllama = "ollama"
	providerOpenAI = "openai"

	suggestedModel = "gemma3"
	llamaCommand   = "llama-server -hf ggml-org/gemma-3-4b-it-GGUF --ctx-size 16384"
	howToStart     = "Install Ollama, then run `ollama serve` and `ollama pull %s`; or start LM Studio's server with `lms server start`."

	connectTimeout = 30 * time.Second
	// guessTimeout bounds the listing of a usual port, where anything might be listening.
	guessTimeout = 2 * time.Second
)

var (
	// usualAddresses is where Ollama, LM Studio and llama-server listen, in order of preference. The last is
	// that of older llama-servers.
	usualAddresses = []string{"127.0.0.1:" + ollamaPort, "127.0.0.1:1234", "127.0.0.1:9931", "127.0.0.1:8080"}
	answerTimeout  = 300 * time.Millisecond
)

// Connect finds the server and model that the options mean, or returns an *Error. With no URL it tries
// OLLAMA_HOST if that is set, and otherwise the usual loopback ports, all at once.
func Connect(ctx context.Context, o Options) (*Model, error) {
	o.Model = strings.TrimSpace(o.Model)
	o.Window = max(o.Window, 0)
	if o.LocalOnly && Forwarded(o.Model) {
		return nil, notLocalError(o.Model)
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
		e = newError(NoModel, "no model server answers at %s. %s", strings.Join(usualAddresses, ", "), startAdvice(o))
		e.noServer = true
		return nil, e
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
			c, e := listModels(ctx, s, o.Provider)
			answers <- c != nil || !guessed && !e.unreachable && e.Kind != NoModel && e.Kind != Mistake
		}()
	}
	for range servers {
		if <-answers {
			return true
		}
	}
	return false
}

// Variables are those of the environment that Connect reads.
var Variables = []string{"OLLAMA_HOST", "BASE_URL_API_KEY"}

// Addresses returns the URL of each server that Connect may call. It returns none if the options are wrong.
func Addresses(o Options) []string {
	servers, _, _ := candidates(o)
	var urls []string
	for _, s := range servers {
		urls = append(urls, s.root)
	}
	return urls
}

// candidates returns the servers to try, and whether they are only the usual addresses rather than the user's
// choice. The API key is sent only to a URL that was given in the options.
func candidates(o Options) (servers []*server, guessed bool, e *Error) {
	if o.Provider != "" && o.Provider != providerOllama && o.Provider != providerOpenAI {
		return nil, false, newError(Mistake, "unknown provider %q; it is ollama or openai, or empty to detect it", o.Provider)
	}
	var urls []string
	var key string
	if url := strings.TrimSpace(o.URL); url != "" {
		urls, key = []string{url}, envValue(o.Env, "BASE_URL_API_KEY")
	} else if host := envValue(o.Env, "OLLAMA_HOST"); host != "" {
		urls = []string{host}
	} else {
		urls, guessed = usualAddresses, true
	}
	for _, url := range urls {
		a, ok := parseAddress(url)
		if !ok {
			shown := url[strings.LastIndex(url, "@")+1:] // without a password
			return nil, false, newError(Mistake, "%q is not a model server's URL, such as http://127.0.0.1:%s", shown, ollamaPort)
		}
		servers = append(servers, newServer(a, key, o))
	}
	return servers, guessed, nil
}

// connectTo opens the model on one server. It returns neither a model nor an error if a guessed address has no
// model server.
func connectTo(ctx context.Context, s *server, o Options, guessed bool) (*Model, *Error) {
	listing := ctx
	if guessed {
		var cancel context.CancelFunc
		listing, cancel = context.WithTimeout(ctx, guessTimeout)
		defer cancel()
	}
	c, e := listModels(listing, s, o.Provider)
	switch {
	case c != nil:
		return c.open(ctx, o)
	case guessed && strings.Contains(e.Error(), "Loading model"): // llama-server, starting
		return nil, e
	case guessed:
		return nil, nil
	case e.unreachable:
		e = newError(NoModel, "%s. %s", e.Message, startAdvice(o))
		e.unreachable, e.noServer = true, true
		return nil, e
	case e.Kind == NoModel && o.Provider == providerOpenAI && o.Model != "":
		return compatibleModel(s, modelInfo{id: o.Model, tools: true}, o), nil // a gateway need not list its models
	case e.Kind == NoModel:
		return nil, newError(NoModel, "%s. Check the URL; for a server that lists no models, name the model and the provider openai. %s", e.Message, startAdvice(o))
	default:
		return nil, e
	}
}

// listModels returns a server's catalog, or an error. It tries Ollama's protocol first, since Ollama also
// answers OpenAI's.
func listModels(ctx context.Context, s *server, provider string) (*catalog, *Error) {
	if provider != providerOpenAI {
		switch c, e := listOllama(ctx, s); {
		case c != nil:
			return c, nil
		case e != nil && (e.unreachable || provider == providerOllama):
			return nil, e
		case provider == providerOllama:
			return nil, newError(Mistake, "%s is not Ollama; leave the provider empty to detect it", s.root)
		}
	}
	return listCompatible(ctx, s)
}

func startAdvice(o Options) phrase.Phrase {
	return phrase.Sprintf(howToStart, cmp.Or(o.Model, suggestedModel))
}
