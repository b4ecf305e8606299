//go:build cgo

package bulletin

import (
	"errors"
	"slices"

	"github.com/mattn/go-sqlite3"
)

// Temporary reports whether err says that the board is busy, or that its disk cannot be used for now.
func Temporary(err error) bool {
	return hasCode(err, sqlite3.ErrBusy, sqlite3.ErrLocked, sqlite3.ErrProtocol, sqlite3.ErrNomem,
		sqlite3.ErrFull, sqlite3.ErrReadonly, sqlite3.ErrIoErr, sqlite3.ErrCantOpen)
}

func damaged(err error) bool {
	return errors.Is(err, errInconsistent) || hasCode(err, sqlite3.ErrCorrupt, sqlite3.ErrNotADB)
}

func hasCode(err error, codes ...sqlite3.ErrNo) bool {
	cause, ok := errors.AsType[sqlite3.Error](err)
	return ok && slices.Contains(codes, cause.Code)
}
