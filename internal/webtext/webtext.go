// Package webtext turns the bytes of a web page into text, and reads where a page sends its reader.
package webtext

import (
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Decode returns body as valid UTF-8, without a byte-order mark. The encoding is found as the HTML
// standard prescribes: from the mark, else from contentType (the whole Content-Type header), else from
// a meta tag in the first 1024 bytes. A page that declares nothing is UTF-8. Bytes that are not valid
// in the encoding become U+FFFD.
func Decode(body []byte, contentType string) (string, error) {
	enc, _, _ := charset.DetermineEncoding(body, contentType)
	// The library returns these two values only for a page without a usable declaration. Its default
	// of Windows-1252 would garble every UTF-8 page whose first 1024 bytes are ASCII.
	if enc == charmap.Windows1252 || enc == encoding.Nop {
		enc = unicode.UTF8
	}
	decoded, err := enc.NewDecoder().Bytes(body)
	return strings.TrimPrefix(string(decoded), "\uFEFF"), err
}
