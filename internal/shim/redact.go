package shim

import (
	"bytes"
	"io"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

// copyRedacted passes what it reads to write, without the secrets, however reads split them.
func copyRedacted(r io.Reader, secrets []string, write func([]byte)) {
	patterns := make([][]byte, len(secrets))
	longest := 0
	for i, s := range secrets {
		patterns[i], longest = []byte(s), max(longest, len(s))
	}
	buf := make([]byte, 32<<10+longest)
	held := 0
	for {
		n, err := r.Read(buf[held:])
		data := buf[:held+n]
		keep := 0
		if err == nil {
			keep = undecided(data, patterns)
		}
		out := data[:len(data)-keep]
		for _, p := range patterns {
			if bytes.Contains(out, p) {
				out = bytes.ReplaceAll(out, p, []byte(Redacted))
			}
		}
		if len(out) > 0 {
			write(out)
		}
		if err != nil {
			return
		}
		held = copy(buf, data[len(data)-keep:])
	}
}

// undecided returns how much of the end of data may be the beginning of a secret.
func undecided(data []byte, patterns [][]byte) int {
	// A whole secret is not split, even if its own end looks like a beginning.
	from := 0
	for _, p := range patterns {
		near := max(0, len(data)-2*len(p))
		if i := bytes.LastIndex(data[near:], p); i >= 0 {
			from = max(from, near+i+len(p))
		}
	}
	keep := 0
	for _, p := range patterns {
		for n := min(len(p)-1, len(data)-from); n > keep; n-- {
			if bytes.HasSuffix(data, p[:n]) {
				keep = n
			}
		}
	}
	return keep
}
