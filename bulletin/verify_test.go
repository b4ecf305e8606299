package bulletin

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"oyakata/internal/api"
)

func TestABoardWhoseCreationWasKilledOpens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "board.db")
	db := connect(path, "_journal_mode=WAL", 1)
	// SQLite's rollback journal, for a file that had no pages: its mark, no records, a nonce, no pages, the sizes of a sector and a page.
	journal := make([]byte, 512)
	copy(journal, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"+"\x00\x00\x00\x00"+"once"+"\x00\x00\x00\x00"+"\x00\x00\x02\x00"+"\x00\x00\x10\x00")
	if err := errors.Join(db.Ping(), db.Close(), os.WriteFile(path+"-journal", journal, 0o600)); err != nil {
		t.Fatal(err)
	}
	if err := Verify(path); err != nil {
		t.Error(err)
	}
	board, err := Open(path, func(api.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := board.Unfinished(); errors.Join(err, board.Close(), Verify(path)) != nil {
		t.Errorf("the board is not usable: %v", err)
	}
}
