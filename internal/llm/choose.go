package llm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"oyakata/internal/text"
)

// catalog is what a server has.
type catalog struct {
	*server
	provider string
	models   []entry
	// install says how to get the named model, or any if the name is empty.
	install func(name string) string
}

// entry is what is known of a model. A window of 0 is unknown.
type entry struct {
	id                          string
	tools, embedding, forwarded bool
	window, assumed, trained    int
	raise                       string
}

// eligible reports whether the model may be used without having been named exactly.
func (m entry) eligible() bool {
	id := strings.ToLower(m.id)
	return !m.embedding && !m.forwarded && !strings.Contains(id, "embed") && !strings.Contains(id, "rerank")
}

func isGemma(id string) bool { return strings.Contains(strings.ToLower(id), "gemma") }

// rank orders the models that nobody named; lower is better, and 0 is best.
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
	find := c.named
	if o.Model == "" {
		find = c.best
	}
	m, e := find(ctx, o)
	switch {
	case e != nil:
		return nil, e
	case c.provider == providerOllama:
		return ollamaModel(c.server, m, o), nil
	default:
		return compatibleModel(c.server, m, o), nil
	}
}

func (c *catalog) detail(ctx context.Context, m entry) (entry, *Error) {
	if c.provider != providerOllama {
		return m, nil
	}
	return showOllama(ctx, c.server, m)
}

// best asks about as few models as it can, since each costs Ollama the reading of a file.
func (c *catalog) best(ctx context.Context, _ Options) (entry, *Error) {
	models := slices.DeleteFunc(slices.Clone(c.models), func(m entry) bool { return !m.eligible() })
	slices.SortStableFunc(models, func(a, b entry) int { return rank(a.id, true) - rank(b.id, true) })
	var (
		best    entry
		failure *Error
	)
	for _, m := range models {
		if best.id != "" && rank(best.id, best.tools) <= rank(m.id, true) {
			break
		}
		m, e := c.detail(ctx, m)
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
		return best, fail(NoModel, "the server at %s has no local model to chat with%s. %s", c.root, having(c.models), c.install(""))
	}
}

func (c *catalog) named(ctx context.Context, o Options) (entry, *Error) {
	found := match(c.models, o.Model)
	if len(found) == 0 && c.provider == providerOllama && Forwarded(o.Model) {
		found = []entry{{id: o.Model, forwarded: true}} // these need no pulling
	}
	switch {
	case len(found) == 0:
		return entry{}, fail(NoModel, "the server at %s has no model %q%s. %s", c.root, o.Model, having(c.models), c.install(o.Model))
	case len(found) > 1:
		return entry{}, fail(NoModel, "the server at %s has several models like %q%s. Name one in full.", c.root, o.Model, having(found))
	case found[0].forwarded && o.LocalOnly: // before detail, which is itself forwarded
		return entry{}, notLocal(found[0].id)
	}
	m, e := c.detail(ctx, found[0])
	switch {
	case e != nil:
		return m, e
	case m.forwarded && (o.LocalOnly || !spells(o.Model, m.id)):
		return m, notLocal(m.id)
	case m.embedding:
		return m, fail(NoModel, "%s cannot chat; name another model. %s", m.id, c.install(""))
	}
	return m, nil
}

func notLocal(name string) *Error {
	return fail(NoModel, "%s is forwarded to a cloud, so it is not local. Name another model, such as the one from `ollama pull %s`.", name, suggested)
}

func having(models []entry) string {
	const most = 20
	var ids []string
	for _, m := range models[:min(len(models), most)] {
		ids = append(ids, text.Line(m.id, 120))
	}
	if len(models) > most {
		ids = append(ids, fmt.Sprintf("and %d more", len(models)-most))
	}
	if ids == nil {
		return ""
	}
	return "; it has " + strings.Join(ids, ", ")
}

func spells(name, id string) bool {
	return strings.EqualFold(id, name) || strings.EqualFold(id, name+":latest")
}

// match returns the models that a name fits best: as spelled, else word for word, else as the first
// words of the id. So gpt-oss:20b finds openai/gpt-oss-20b, and gemma3 finds gemma3:4b.
func match(models []entry, name string) []entry {
	if i := slices.IndexFunc(models, func(m entry) bool { return spells(name, m.id) }); i >= 0 {
		return models[i : i+1]
	}
	word := regexp.MustCompile(`\pL+|[0-9]+(\.[0-9]+)?[a-z]*`)
	words := func(id string) string {
		id = strings.ToLower(id[strings.LastIndexAny(id, `/\`)+1:])
		id = strings.TrimSuffix(strings.TrimSuffix(id, ":latest"), ".gguf")
		return strings.Join(word.FindAllString(id, -1), " ") + " "
	}
	var whole, begun []entry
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
