package config

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/text"
	"oyakata/internal/yamlfile"
)

// readSet reads a list of choices, in order and without repeats.
func readSet(n yamlfile.Node, aliases map[string]string, choices []string) []string {
	var set []string
	for _, word := range n.Words() {
		if choice := word.Alias(aliases).Enum("", choices...); choice != "" && !slices.Contains(set, choice) {
			set = append(set, choice)
		}
	}
	return set
}

// readURL reads a URL with one of the schemes. Its messages never repeat the URL, which may hold a password.
func readURL(n yamlfile.Node, schemes ...string) string {
	typed := n.Code()
	if typed == "" {
		return ""
	}
	u, err := url.Parse(typed)
	switch {
	case strings.ContainsFunc(typed, isFullWidth):
		n.Errorf("the URL has full-width characters: type it again in half-width")
	case err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" || u.Port() != "" && !validPort(u.Port()):
		n.Errorf("this is not a URL: write it like %s://host:port", schemes[0])
	case u.User != nil:
		n.Errorf("remove the user name and password from the URL: secrets belong in the environment")
	default:
		return u.Scheme + typed[len(u.Scheme):]
	}
	return ""
}

func isFullWidth(r rune) bool { return r >= '！' && r <= '～' || r == '。' }

func validPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

// needsShell matches every command line that is more than a program's name and plain words.
var needsShell = text.Regexp(`[^\pL\pN _./:,@%+=-]|^\S*=|^(exit|exec|eval|cd|command|set|\.|:)( |$)`)

// readCommand reads a list as a program and its arguments, and a string as sh would. Plain words
// are split here, so that a missing program is reported by name and arguments can be appended.
func readCommand(n yamlfile.Node) []string {
	if !n.IsList() {
		line := n.Code()
		if needsShell().MatchString(line) {
			return []string{"sh", "-c", line}
		}
		return strings.Fields(line)
	}
	args := n.Args()
	if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
		n.Errorf("the program is missing: write [program, argument]")
	}
	return args
}
