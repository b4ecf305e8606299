package yamlfile

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/text"
)

// URL reads a URL with one of the schemes. Its messages never repeat the URL, which may hold a password.
func (n Node) URL(schemes ...string) string {
	typed := n.Code()
	if typed == "" {
		return ""
	}
	u, err := url.Parse(typed)
	switch {
	case strings.ContainsFunc(typed, isFullWidthASCII):
		n.Errorf("the URL has full-width characters: type it again in half-width")
	case err != nil || !slices.Contains(schemes, u.Scheme) || u.Hostname() == "" || u.Port() != "" && !ValidPort(u.Port()):
		n.Errorf("this is not a URL: write it like %s://host:port", schemes[0])
	case u.User != nil:
		n.Errorf("remove the user name and password from the URL: secrets belong in the environment")
	default:
		return u.Scheme + typed[len(u.Scheme):]
	}
	return ""
}

func isFullWidthASCII(r rune) bool { return r >= '！' && r <= '～' || r == '。' }

var hostAndPort = text.Regexp(`^[\w.\[\]:-]+:[0-9]+(/\S*)?$`)

// ServerURL reads the address of an HTTP server. It takes host:port for plain HTTP, since model servers
// print their addresses so.
func (n Node) ServerURL() string {
	if n.Present() && !n.IsList() && !n.IsMapping() && hostAndPort().MatchString(n.Text()) {
		n = n.withValue("http://" + n.Text())
	}
	return n.URL("http", "https")
}

// ValidPort reports whether port is a number that a TCP port can have.
func ValidPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

// needsShell matches every command line that is more than a program's name and plain words.
var needsShell = text.Regexp(`[^\pL\pN _./:,@%+=-]|^\S*=|^(exit|exec|eval|cd|command|set|\.|:)( |$)`)

// Command reads a list as a program and its arguments, and a string as sh would. Plain words
// are split here, so that a missing program is reported by name and arguments can be appended.
func (n Node) Command() []string {
	if !n.IsList() {
		line := n.Code()
		if needsShell().MatchString(line) {
			return []string{"sh", "-c", line}
		}
		return strings.Fields(line)
	}
	args := n.args()
	if len(args) == 0 || strings.TrimSpace(args[0]) == "" {
		n.Errorf("the program is missing: write [program, argument]")
	}
	return args
}

// Names end up in command lines, file names and prompts, so they are plain words.
var validName = text.Regexp(`^[\pL\pN][\pL\pN_.-]*$`)

// CheckName returns the folded form of a name that the user chose. It reports an unusable one at n.
func (n Node) CheckName(typed string) string {
	name := Fold(typed)
	if !validName().MatchString(name) || len([]rune(name)) > 64 {
		n.Errorf(`this is not a usable name: use up to 64 letters, digits, "-", "_" and ".", starting with a letter or digit`)
	}
	return name
}

// ValidName reports whether CheckName would accept the characters of name.
func ValidName(name string) bool { return validName().MatchString(name) }
