package agentcli

import (
	"strings"

	"oyakata/internal/text"
	"oyakata/workers"
)

var dotEnvLine = text.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=([^#\n]*).*`)

// DotEnv returns the variables that these .env files set, as NAME=value. A file that cannot be read sets none.
func DotEnv(files ...string) []string {
	var variables []string
	for _, file := range files {
		data, _ := readRegularFile(file)
		for _, match := range dotEnvLine().FindAllStringSubmatch(string(data), -1) {
			variables = append(variables, match[1]+"="+strings.Trim(match[2], " \t\r\"'"))
		}
	}
	return variables
}

// dotEnvLines returns the lines of a .env file that set a variable whose name matches one of the patterns.
func dotEnvLines(file string, patterns []string) []byte {
	var kept []byte
	data, _ := readRegularFile(file) // a file that cannot be read has no lines
	for _, match := range dotEnvLine().FindAllSubmatch(data, -1) {
		if workers.MatchesAny(patterns, string(match[1])) {
			kept = append(append(kept, match[0]...), '\n')
		}
	}
	return kept
}
