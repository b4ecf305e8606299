package outbox

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"oyakata/internal/text"
)

// maxDiffed is the size of file above which a patch only names it.
const maxDiffed = 8 << 20

// Diff writes a patch, as git would, of what Copy would do. It only names a file that is binary, is larger
// than 8 MiB, or cannot be copied. A UTF-16 file counts as binary, and its text follows its name. The hash,
// which Copy takes, covers all of those files too.
func Diff(ctx context.Context, out, root string, w io.Writer) (hash string, err error) {
	box, err := open(out, root)
	if err != nil {
		return "", err
	}
	defer box.close()
	for _, it := range box.changes {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		patch, err := box.patch(it)
		if err != nil {
			return "", err
		}
		if _, err := io.WriteString(w, patch); err != nil {
			return "", err
		}
	}
	return box.hash()
}

func (box *outbox) patch(it *item) (string, error) {
	if it.refusal != "" {
		return fmt.Sprintf("Cannot copy %s: %s\n", quote(it.path), it.refusal), nil
	}
	from, to := quote("a/"+it.target), quote("b/"+it.target)
	head := fmt.Sprintf("diff --git %s %s\n", from, to)
	if it.old == nil {
		from = "/dev/null"
		head += fmt.Sprintf("new file mode 100%o\n", it.newPerm()&fs.FileMode(0o755))
	}
	if it.size > maxDiffed || it.old != nil && it.old.Size() > maxDiffed {
		return head + fmt.Sprintf("Files %s and %s differ, and are too large to show\n", from, to), nil
	}
	var old []byte
	next, err := readFile(box.out, it.path)
	if err == nil && it.old != nil {
		old, err = readFile(box.project, it.target)
	}
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(next)
	it.sum = sum[:]
	if bytes.IndexByte(old, 0) >= 0 || bytes.IndexByte(next, 0) >= 0 {
		return head + fmt.Sprintf("Binary files %s and %s differ\n", from, to) + utf16Lines(next), nil
	}
	// The library's first line is not git's.
	_, hunks, _ := strings.Cut(string(diff.Diff(patchName(from), old, patchName(to), next)), "\n")
	return head + hunks, nil
}

// utf16Lines returns, with a bar before each line, the text of a file that a byte-order mark shows to be UTF-16.
// To git that is binary, but whoever releases it must be able to read it. For any other binary file it returns "".
func utf16Lines(content []byte) string {
	decoded, err := text.Decode(content, text.Encoding{})
	if err != nil || !bytes.Contains(content, []byte{0}) {
		return ""
	}
	var lines strings.Builder
	for line := range strings.Lines(decoded) {
		lines.WriteString("| " + strings.TrimRight(line, "\r\n") + "\n")
	}
	return lines.String()
}

// Open opens one of the files in out, by the name that Diff gives it.
func Open(out, root, name string) (*os.File, error) {
	box, err := open(out, root)
	if err != nil {
		return nil, err
	}
	defer box.close()
	for _, it := range box.items {
		if string([]rune(it.target)) == name {
			return openFile(box.out, it.path)
		}
	}
	return nil, fs.ErrNotExist
}

func readFile(root *os.Root, path string) ([]byte, error) {
	f, err := openFile(root, path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxDiffed))
}

// patchName adds a tab to a name that has a space in it, so that patch can tell where it ends.
func patchName(name string) string {
	if strings.Contains(name, " ") {
		return name + "\t"
	}
	return name
}

// quote writes a name as git does with core.quotePath off, so that none can pass for a line of the patch.
func quote(name string) string {
	var s strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			s.Write([]byte{'\\', c})
		case c < ' ' || c == 0x7f:
			fmt.Fprintf(&s, `\%03o`, c)
		default:
			s.WriteByte(c)
		}
	}
	if s.Len() == len(name) {
		return name
	}
	return `"` + s.String() + `"`
}
