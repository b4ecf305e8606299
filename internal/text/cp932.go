package text

import "golang.org/x/text/encoding/japanese"

// The library's Shift_JIS differs from Windows's CP932 in two ways, both of which show in lists of
// people's names.

// userDefinedCP932 returns the private-use character that Windows reads for the code of a
// user-defined character (gaiji), and "" for any other code.
func userDefinedCP932(code []byte) string {
	if len(code) != 2 || code[0] < 0xf0 || code[0] > 0xf9 || code[1] < 0x40 || code[1] == 0x7f || code[1] > 0xfc {
		return ""
	}
	const cellsInRow = 188
	row, cell := rune(code[0]-0xf0), rune(code[1]-0x40)
	if code[1] > 0x7f {
		cell--
	}
	return string(0xe000 + row*cellsInRow + cell)
}

// asWindowsWritesCP932 takes the library's code for r. Where that is NEC's copy of one of IBM's
// characters, it returns IBM's code.
func asWindowsWritesCP932(r rune, code []byte) []byte {
	if code[0] != 0xed && code[0] != 0xee {
		return code
	}
	for n := 0xfa40; n <= 0xfc4b; n++ {
		ibm := []byte{byte(n >> 8), byte(n)}
		if decoded, err := japanese.ShiftJIS.NewDecoder().Bytes(ibm); err == nil && string(decoded) == string(r) {
			return ibm
		}
	}
	return code
}
