package hub

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram gives up the read-only pages of the program's file. The kernel maps a block of up to
// 2 MiB for each that is touched, so start-up leaves all of them resident. Those that are needed again
// come back from the page cache.
func unmapProgram() {
	const piece = 512 << 10
	self, _ := os.Readlink("/proc/self/exe")
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchangedMappings(string(smaps), self) {
		// It maps a whole block only if that lies within one mapping. Advice that differs splits one, and
		// this advice changes nothing else: a core dump leaves such pages out as it is.
		for at := m.from; at < m.to && m.to-m.from > piece; at += 2 * piece {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, at, min(piece, m.to-at), unix.MADV_DONTDUMP)
		}
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.from, m.to-m.from, unix.MADV_DONTNEED)
	}
}

type mapping struct{ from, to uintptr }

// unchangedMappings finds a file's mappings that cannot be written, and never were: the loader
// changes some before it protects them.
func unchangedMappings(smaps, file string) (found []mapping) {
	var m mapping
	unchanged := false
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &m.from, &m.to)
			unchanged = err == nil && fields[1][1] != 'w' && strings.HasSuffix(line, " "+file+"\n")
		case fields[0] == "Anonymous:" || fields[0] == "Swap:":
			unchanged = unchanged && fields[1] == "0"
		case fields[0] == "VmFlags:" && unchanged: // a mapping's last line
			found = append(found, m)
		}
	}
	return found
}
