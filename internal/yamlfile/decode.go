package yamlfile

import (
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

var newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// encodingAdvice follows the cause of a *text.DecodeError.
const encodingAdvice phrase.Fixed = "save the file as UTF-8"

// Decode returns the text of a file that is UTF-8, or what its byte-order mark says, with "\n" line
// ends. For anything else, the error wraps a *text.DecodeError.
func Decode(raw []byte) (string, error) {
	content, err := text.Decode(raw, text.UTF8)
	if err != nil {
		return "", phrase.Errorf("%w: %s", err, encodingAdvice)
	}
	// Joining files leaves marks at the start of later lines, and DOS tools end a file with Ctrl+Z.
	content = strings.ReplaceAll(newlines.Replace(content), "\n\ufeff", "\n")
	return strings.TrimSuffix(strings.TrimLeft(content, "\ufeff"), "\x1a"), nil
}
