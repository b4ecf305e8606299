package shim

import (
	"bytes"
	"io"
)

// Redacted stands where a secret was.
const Redacted = "[redacted]"

// copyRedacted passes what it reads to write, without the secrets. What is written does not depend
// on how reads split it: the secret that begins first is replaced, and of those the longest.
func copyRedacted(r io.Reader, secrets []string, write func([]byte)) {
	var patterns [][]byte
	longest := 0
	for _, s := range secrets {
		if s != "" {
			patterns = append(patterns, []byte(s))
			longest = max(longest, len(s))
		}
	}
	buf := make([]byte, 32<<10+longest)
	var out, held []byte
	for {
		n, err := r.Read(buf[len(held):])
		out, held = redact(out[:0], buf[:len(held)+n], patterns, err != nil)
		if len(out) > 0 {
			write(out)
		}
		if err != nil {
			return
		}
		copy(buf, held)
	}
}

// redact appends data to out. Unless data is the last, it holds back an end that may begin a secret.
func redact(out, data []byte, patterns [][]byte, last bool) (_, held []byte) {
	next := make([]int, len(patterns)) // where each is next found, or len(data)
	for i, p := range patterns {
		next[i] = index(data, 0, p)
	}
	holdFrom := -1 // where the end that may begin a secret starts
	for from := 0; ; {
		if last {
			holdFrom = len(data)
		} else if holdFrom < from {
			holdFrom = from + partialSecretAt(data[from:], patterns)
		}
		at, length := len(data), 0
		for i, p := range patterns {
			if next[i] < from {
				next[i] = index(data, from, p)
			}
			if next[i] < at || next[i] == at && len(p) > length {
				at, length = next[i], len(p)
			}
		}
		if holdFrom <= at {
			return append(out, data[from:holdFrom]...), data[holdFrom:]
		}
		out = append(out, data[from:at]...)
		out = append(out, Redacted...)
		from = at + length
	}
}

func index(data []byte, from int, pattern []byte) int {
	if i := bytes.Index(data[from:], pattern); i >= 0 {
		return from + i
	}
	return len(data)
}

// partialSecretAt returns the first offset from which data is a secret cut short, or len(data).
func partialSecretAt(data []byte, patterns [][]byte) int {
	first := len(data)
	for _, p := range patterns {
		for i := max(0, len(data)-len(p)+1); i < first; i++ {
			if bytes.HasPrefix(p, data[i:]) {
				first = i
			}
		}
	}
	return first
}
