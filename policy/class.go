package policy

import (
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

const public = "public"

// Class is one kind of data, and the workers that may handle it.
type Class struct {
	Name      string
	Workers   []string
	LocalOnly bool
	Withhold  bool
}

// Route decides whether a worker may take data with this label, and returns the label's class.
// An unlabelled task is public where that class exists, unless it is exempt.
func Route(classes []Class, label, worker string, locality api.Locality, exempt bool) (string, error) {
	label = strings.ToLower(label)
	var names []string
	for _, class := range classes {
		names = append(names, class.Name)
	}
	if label == "" && (exempt || !slices.Contains(names, public)) || label == public && !slices.Contains(names, public) {
		return label, nil
	}
	if label == "" {
		label = public
	}
	i := slices.Index(names, label)
	if i < 0 {
		return "", api.Errorf(api.Refused, "unknown data class %s (classes are set under security_policy in AGENT.yaml)", text.Choose(label, names))
	}
	switch class := classes[i]; {
	case !slices.Contains(class.Workers, worker):
		return "", api.Errorf(api.Refused, "%s data may not go to worker %s: the allowed workers are %s", label, worker, listOrNone(class.Workers))
	case class.LocalOnly && locality != api.Local:
		return "", api.Errorf(api.Refused, "%s data is local-only, and worker %s is not local", label, worker)
	case class.Withhold:
		return "", api.Errorf(api.Refused, "%s results must be withheld from cloud models, which this version cannot do: set withhold: false on the class to route it without that", label)
	}
	return label, nil
}
