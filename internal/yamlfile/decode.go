package yamlfile

import (
	"errors"
	"strings"

	"oyakata/internal/text"
)

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns the text of a file that is UTF-8, or what its byte-order mark says, with "\n" line
// ends. Anything else gives an *Error without a file name.
func Decode(raw []byte) (string, error) {
	content, problem := decode(raw)
	if problem != nil {
		return "", &Error{Problems: []Problem{*problem}}
	}
	return content, nil
}

func decode(raw []byte) (string, *Problem) {
	content, err := text.Decode(raw, text.UTF8)
	if bad, ok := errors.AsType[*text.DecodeError](err); ok {
		return "", &Problem{bad.Line, bad.Cause + ": save the file as UTF-8"}
	}
	// Joining files leaves marks at the start of later lines, and DOS tools end a file with Ctrl+Z.
	content = strings.ReplaceAll(newlines.Replace(content), "\n\ufeff", "\n")
	return strings.TrimSuffix(strings.TrimLeft(content, "\ufeff"), "\x1a"), nil
}
