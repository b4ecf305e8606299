package outbox

import (
	"crypto/sha256"
	"fmt"
	"io"
)

// hash identifies what a Copy would do: which files it would write, where, with what content, and
// whether as programs. For a file that has been printed or staged it goes by the bytes that were
// read then, so a file that changes meanwhile cannot pass for the one that was shown.
func (box *outbox) hash() (string, error) {
	all := sha256.New()
	for _, it := range box.changes {
		if it.sum == nil && it.refusal == "" {
			if err := box.readSum(it); err != nil {
				return "", err
			}
		}
		fmt.Fprintf(all, "%q %q %q %t %o %x\n", it.path, it.target, it.refusal, it.replaces, it.newPerm(), it.sum)
	}
	return fmt.Sprintf("%x", all.Sum(nil)), nil
}

func (box *outbox) readSum(it *item) error {
	f, err := openFile(box.out, it.path)
	if err != nil {
		return err
	}
	defer f.Close()
	content := sha256.New()
	_, err = io.Copy(content, f)
	it.sum = content.Sum(nil)
	return err
}
