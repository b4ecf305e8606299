//go:build cgo

package hub

/*
#include <malloc.h>
static void fix_threshold(void) {
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	mallopt(M_TRIM_THRESHOLD, 1 << 20);
#endif
}
// SQLite's page cache wanders with the goroutine that writes, and each thread's arena would grow to
// hold it. Threads take their arenas as they start, so this must come before Go's runtime.
__attribute__((constructor)) static void one_arena(void) {
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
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
// other setting keeps the small blocks of every statement from going back too.
func returnLargeBlocks() { C.fix_threshold() }

// returnFreeBlocks gives back the holes in SQLite's heap.
func returnFreeBlocks() { C.trim() }
