package config

import (
	"bytes"

	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"oyakata/internal/yamlfile"
)

// ParseApproved is Parse for the stored copy of a file that the operator has approved. Earlier
// versions also approved Shift_JIS, and UTF-16 without a byte-order mark. Such a copy stays in force,
// with its policy, until the operator approves another.
func ParseApproved(path string, source []byte) (*Config, error) {
	return Parse(path, convertFormerEncoding(source))
}

// convertFormerEncoding returns raw itself if it can be decoded. Otherwise it takes raw for one of the
// two encodings that are no longer read, and converts it to UTF-8.
func convertFormerEncoding(raw []byte) []byte {
	if _, err := yamlfile.Decode(raw); err == nil || bytes.HasPrefix(raw, []byte("\ufeff")) {
		return raw
	}
	former := japanese.ShiftJIS
	if bytes.IndexByte(raw, 0) >= 0 {
		former = unicode.UTF16(byteOrder(raw), unicode.UseBOM)
	}
	converted, _ := former.NewDecoder().Bytes(raw) // bad bytes become U+FFFD
	return converted
}

// byteOrder picks the order in which UTF-16 has more ASCII, as keys and line ends are in any language.
func byteOrder(raw []byte) unicode.Endianness {
	var little, big int
	for i := 0; i+1 < len(raw); i += 2 {
		if raw[i] < 0x80 && raw[i+1] == 0 {
			little++
		}
		if raw[i] == 0 && raw[i+1] < 0x80 {
			big++
		}
	}
	if big > little {
		return unicode.BigEndian
	}
	return unicode.LittleEndian
}
