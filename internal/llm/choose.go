package llm

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

// catalog is the list of models on one server.
type catalog struct {
	*server
	provider string
	models   []modelInfo
	isRouter bool
	// install says how to get the named model, or any if the name is empty.
	install func(name string) phrase.Phrase
}

// modelInfo is what is known of a model. A window of 0 is unknown.
type modelInfo struct {
	id                          string
	tools, embedding, forwarded bool
	window, assumed, trained    int
	raise                       phrase.Phrase
}

// eligible reports whether the model may be used without having been named exactly.
func (m modelInfo) eligible() bool {
	id := strings.ToLower(m.id)
	return !m.embedding && !m.forwarded && !strings.Contains(id, "embed") && !strings.Contains(id, "rerank")
}

func isGemma(id string) bool { return strings.Contains(strings.ToLower(id), "gemma") }

// rank orders the models when the user names none: Gemma first, and then those that take tools. Lower is
// better.
func rank(id string, tools bool) (n int) {
	if !isGemma(id) {
		n += 2
	}
	if !tools {
		n++
	}
	return n
}

// open returns the model that the options mean.
func (c *catalog) open(ctx context.Context, o Options) (*Model, *Error) {
	m, e := c.choose(ctx, o)
	if e == nil && c.isRouter {
		m, e = c.withRoutedDetails(ctx, m)
	}
	switch {
	case e != nil:
		return nil, e
	case c.provider == providerOllama:
		return ollamaModel(c.server, m, o), nil
	default:
		return compatibleModel(c.server, m, o), nil
	}
}

// chooseBest returns the eligible model of the best rank. It asks for the details of as few models as it can,
// since Ollama must read a file for each.
func (c *catalog) chooseBest(ctx context.Context) (modelInfo, *Error) {
	models := slices.DeleteFunc(slices.Clone(c.models), func(m modelInfo) bool { return !m.eligible() })
	slices.SortStableFunc(models, func(a, b modelInfo) int { return rank(a.id, true) - rank(b.id, true) })
	var (
		best    modelInfo
		failure *Error
	)
	for _, m := range models {
		if best.id != "" && rank(best.id, best.tools) <= rank(m.id, true) {
			break
		}
		m, e := c.withDetails(ctx, m)
		if e != nil {
			failure = e
		} else if m.eligible() && (best.id == "" || rank(m.id, m.tools) < rank(best.id, best.tools)) {
			best = m
		}
	}
	switch {
	case best.id != "":
		return best, nil
	case failure != nil:
		return best, failure
	default:
		return best, newError(NoModel, "the server at %s has no local model to chat with%s. %s", c.root, listInstalled(c.models), c.install(""))
	}
}

// choose returns the one model that o.Model matches, or the best if it is empty. Its error says what the
// server has.
func (c *catalog) choose(ctx context.Context, o Options) (modelInfo, *Error) {
	if o.Model == "" {
		return c.chooseBest(ctx)
	}
	found := match(c.models, o.Model)
	if len(found) == 0 && c.provider == providerOllama && Forwarded(o.Model) {
		found = []modelInfo{{id: o.Model, forwarded: true}} // Ollama serves these without listing them
	}
	switch {
	case len(found) == 0:
		return modelInfo{}, newError(NoModel, "the server at %s has no model %q%s. %s", c.root, o.Model, listInstalled(c.models), c.install(o.Model))
	case len(found) > 1:
		return modelInfo{}, newError(NoModel, "the server at %s has several models like %q%s. Name one in full.", c.root, o.Model, listInstalled(found))
	case found[0].forwarded && o.LocalOnly: // checked first, since asking for its details would reach the cloud
		return modelInfo{}, notLocalError(found[0].id)
	}
	m, e := c.withDetails(ctx, found[0])
	switch {
	case e != nil:
		return m, e
	case m.forwarded && (o.LocalOnly || !namesExactly(o.Model, m.id)):
		return m, notLocalError(m.id)
	case m.embedding:
		return m, newError(NoModel, "%s cannot chat; name another model. %s", m.id, c.install(""))
	}
	return m, nil
}

func notLocalError(name string) *Error {
	return newError(NoModel, "%s is forwarded to a cloud, so it is not local. Name another model, such as the one from `ollama pull %s`.", name, suggestedModel)
}

// listInstalled returns a clause for an error message that names the models, or nothing if there are none.
func listInstalled(models []modelInfo) phrase.Phrase {
	const most = 20
	var ids []string
	for _, m := range models[:min(len(models), most)] {
		ids = append(ids, text.Line(m.id, 120))
	}
	switch {
	case ids == nil:
		return phrase.Phrase{}
	case len(models) > most:
		return phrase.Sprintf("; it has %s, and %d more", strings.Join(ids, ", "), len(models)-most)
	}
	return phrase.Sprintf("; it has %s", strings.Join(ids, ", "))
}

func namesExactly(name, id string) bool {
	return strings.EqualFold(id, name) || strings.EqualFold(id, name+":latest")
}

// match returns the models that a name fits best: as spelled, else word for word, else as the first
// words of the id. So gpt-oss:20b finds openai/gpt-oss-20b, and gemma3 finds gemma3:4b.
func match(models []modelInfo, name string) []modelInfo {
	if i := slices.IndexFunc(models, func(m modelInfo) bool { return namesExactly(name, m.id) }); i >= 0 {
		return models[i : i+1]
	}
	word := regexp.MustCompile(`\pL+|[0-9]+(\.[0-9]+)?[a-z]*`)
	words := func(id string) string {
		id = strings.ToLower(id[strings.LastIndexAny(id, `/\`)+1:])
		id = strings.TrimSuffix(strings.TrimSuffix(id, ":latest"), ".gguf")
		return strings.Join(word.FindAllString(id, -1), " ") + " "
	}
	var whole, begun []modelInfo
	want := words(name)
	for _, m := range models {
		switch have := words(m.id); {
		case !m.eligible():
		case have == want:
			whole = append(whole, m)
		case strings.HasPrefix(have, want):
			begun = append(begun, m)
		}
	}
	if whole != nil {
		return whole
	}
	return begun
}
