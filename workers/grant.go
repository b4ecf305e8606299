package workers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/permission"
)

// GrantLine returns the line of AGENT.yaml with which w would never have to make a request.
func (w Worker) GrantLine(r permission.Request) string {
	switch {
	case r.Kind == permission.Host:
		return networkLine(w.Name, append(slices.Clone(w.Hosts), r.Subject))
	case r.Kind == permission.Command && w.Access == accessEdit && !strings.ContainsAny(r.Subject, "\n;&|<>$`()\\"):
		var list []string
		for _, command := range append(slices.Clone(w.AllowCommands), r.Subject) {
			list = append(list, strconv.Quote(command))
		}
		return settingLine(w.Name, "allow_commands", "["+strings.Join(list, ", ")+"]")
	case r.Kind == permission.Edit && w.Access == accessRead:
		return settingLine(w.Name, "access", accessEdit)
	}
	return settingLine(w.Name, "access", "full")
}

func networkLine(worker string, hosts []string) string {
	var list []string
	for _, name := range hostNames(parseHosts(hosts...)) {
		if strings.ContainsAny(name, ":*") {
			name = strconv.Quote(name)
		}
		list = append(list, name)
	}
	return settingLine(worker, "network", "["+strings.Join(list, ", ")+"]")
}

func settingLine(worker, key, value string) string {
	return fmt.Sprintf("workers: {%s: {%s: %s}}", worker, key, value)
}
