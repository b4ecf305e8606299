//go:build cgo

package hub

/*
#include <malloc.h>
static void fix_threshold(void) {
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	mallopt(M_TRIM_THRESHOLD, 1 << 20);
	mallopt(M_ARENA_MAX, 2);
#endif
}
static void trim(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

// returnLargeBlocks has SQLite's copies of a long result go back to the system when they are freed.
// Left to itself, glibc raises its threshold after the first, and keeps one for every thread. The
// other two settings keep the small blocks of every statement from going back too.
func returnLargeBlocks() { C.fix_threshold() }

// returnFreeBlocks gives back the holes in SQLite's heap.
func returnFreeBlocks() { C.trim() }
