//go:build cgo

package bulletin

// The driver builds SQLite without HAVE_FDATASYNC, so each commit would also wait for the file's
// modification time to be written. This stands in for that option: SQLite is the only C code here.

/*
#include <unistd.h>
int fsync(int fd) { return fdatasync(fd); }
*/
import "C"
