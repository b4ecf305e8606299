package llm

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync"

	"oyakata/internal/phrase"
)

// These windows are assumed where the server does not say.
const (
	defaultWindow = 8192
	studioWindow  = 4096 // what LM Studio gives a model that it loads on demand
)

// llamaProps is llama-server's /props.
type llamaProps struct {
	Role     string // "router" for one that serves several models, and says nothing of them here
	Settings struct {
		Window int `json:"n_ctx"`
	} `json:"default_generation_settings"`
	Caps struct {
		Tools *bool `json:"supports_tools"`
	} `json:"chat_template_caps"`
}

// studioModel is an item of LM Studio's /api/v1/models.
type studioModel struct {
	Key, Type string
	Trained   int `json:"max_context_length"`
	Instances []struct {
		ID     string
		Config struct {
			Window int `json:"context_length"`
		}
	} `json:"loaded_instances"`
	Capabilities struct {
		Tools *bool `json:"trained_for_tool_use"`
	}
}

// listCompatible reads an OpenAI-compatible server's models, and in the same round trip what
// llama-server and LM Studio add. Other servers refuse those two requests, which is no error.
func listCompatible(ctx context.Context, s *server) (*catalog, *Error) {
	var (
		list struct {
			Data *[]struct {
				ID     string
				Window int `json:"max_model_len"` // vLLM
			}
		}
		props  llamaProps
		studio struct{ Models []studioModel }
		extras sync.WaitGroup
	)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	extras.Go(func() { _ = s.requestJSON(ctx, s.root+"/props", nil, &props) })
	extras.Go(func() { _ = s.requestJSON(ctx, s.root+"/api/v1/models", nil, &studio) })
	e := s.requestJSON(ctx, s.base+"/models", nil, &list)
	if e == nil && list.Data == nil {
		e = newError(NoModel, "%s does not answer as a model server does", s.root)
	}
	if e != nil {
		cancel()
		extras.Wait()
		return nil, e
	}
	extras.Wait()
	c := &catalog{server: s, provider: providerOpenAI, install: func(string) phrase.Phrase {
		return phrase.Sprintf("Load one there: in LM Studio, run `lms get gemma`; or run `%s`.", llamaCommand)
	}}
	c.isRouter = props.Role == "router"
	for _, item := range *list.Data {
		m := modelInfo{id: item.ID, tools: true, window: item.Window, forwarded: Forwarded(item.ID)}
		props.describe(&m)
		for _, known := range studio.Models {
			known.describe(&m)
		}
		c.models = append(c.models, m)
	}
	return c, nil
}

func (p llamaProps) describe(m *modelInfo) {
	if p.Settings.Window > 0 {
		// llama-server drops tools silently if the template has no place for them.
		m.window, m.tools = p.Settings.Window, p.Caps.Tools == nil || *p.Caps.Tools
		m.raise = phrase.Sprintf("Start llama-server again with `--ctx-size %d`.", largerWindow(m.window))
	}
}

// withRoutedDetails asks a router about the model that has been chosen. That loads the model, so no other is asked about.
func (c *catalog) withRoutedDetails(ctx context.Context, m modelInfo) (modelInfo, *Error) {
	var props llamaProps
	if e := c.requestJSON(ctx, c.root+"/props?model="+url.QueryEscape(m.id), nil, &props); e != nil {
		return m, e
	}
	props.describe(&m)
	return m, nil
}

// describe fills in m if it is this model, or an instance of it.
func (s studioModel) describe(m *modelInfo) {
	same := s.Key == m.id
	for i, instance := range s.Instances {
		if instance.ID == m.id || same && i == 0 {
			same, m.window = true, instance.Config.Window
		}
	}
	if same {
		m.trained, m.assumed = s.Trained, studioWindow
		m.embedding = strings.HasPrefix(s.Type, "embedding")
		m.tools = s.Capabilities.Tools == nil || *s.Capabilities.Tools
		m.raise = phrase.Sprintf("Unload the model in LM Studio, and run `lms load %s --context-length %d`.", s.Key, largerWindow(m.window))
	}
}

func largerWindow(window int) int { return max(2*window, 16384) }

func compatibleModel(s *server, m modelInfo, o Options) *Model {
	window := cmp.Or(m.window, o.Window, m.assumed, defaultWindow)
	if m.window == 0 && m.trained > 0 {
		window = min(window, m.trained)
	}
	return &Model{
		ContentGenerator: &generator{server: s, protocol: openAI{s, m.id}, options: o},
		URL:              s.base, Provider: providerOpenAI, Name: m.id, Window: window, Tools: m.tools,
		Raise: phrase.Or(m.raise, phrase.Sprintf("Start the server with a larger context, and set the same window in oyakata's settings for this model.")),
	}
}
