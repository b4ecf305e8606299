//go:build cgo

package hub

/*
#include <malloc.h>
static void fix_threshold(void) {
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}
*/
import "C"

// returnLargeBlocks has SQLite's copies of a long result go back to the system when they are freed.
// Left to itself, glibc raises its threshold after the first, and keeps one for every thread.
func returnLargeBlocks() { C.fix_threshold() }
