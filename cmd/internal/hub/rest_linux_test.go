package hub

import (
	"fmt"
	"slices"
	"testing"
)

func TestOnlyWhatTheFileStillHoldsIsUnmapped(t *testing.T) {
	smaps := ""
	for i, m := range []struct {
		mode, file      string
		anonymous, swap int
	}{
		{"r-xp", "/my bin/oyakata", 0, 0},
		{"r--p", "/my bin/oyakata", 0, 0},
		{"r--p", "/my bin/oyakata", 4, 0},
		{"r--p", "/my bin/oyakata", 0, 4},
		{"rw-p", "/my bin/oyakata", 0, 0},
		{"r--s", "/state/board.db-shm", 0, 0},
		{"r--p", "", 0, 0},
	} {
		smaps += fmt.Sprintf("%d000-%d000 %s 00000000 fe:00 7    %s\nRss: 8 kB\nAnonymous: %d kB\nSwap: %d kB\nVmFlags: rd mr\n", i+1, i+2, m.mode, m.file, m.anonymous, m.swap)
	}
	if got := unchangedMappings(smaps, "/my bin/oyakata"); !slices.Equal(got, []mapping{{0x1000, 0x2000}, {0x2000, 0x3000}}) {
		t.Errorf("got %x", got)
	}
}
