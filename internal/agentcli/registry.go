package agentcli

// vendor is a CLI with what Environ and Examine need to know of it.
type vendor interface {
	CLI
	variables(env environment) variables
	login(env environment, workDir string) login
}

// vendors is in the order in which Preferred breaks a tie.
var vendors = []vendor{gemini{}, claude{}, codex{}, qwen{}}

// All returns every CLI, always in the same order.
func All() []CLI {
	all := make([]CLI, len(vendors))
	for i, v := range vendors {
		all[i] = v
	}
	return all
}

// Lookup returns the CLI of a worker kind.
func Lookup(kind string) (CLI, bool) {
	for _, v := range vendors {
		if v.Info().Kind == kind {
			return v, true
		}
	}
	return nil, false
}

// Names maps every spelling of a CLI's name, in lower case, to its kind.
func Names() map[string]string {
	names := map[string]string{}
	for _, v := range vendors {
		info := v.Info()
		names[info.Kind], names[info.MasterName] = info.Kind, info.Kind
		for _, alias := range info.Aliases {
			names[alias] = info.Kind
		}
	}
	return names
}
