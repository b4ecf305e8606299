package api

import "time"

// LogQuery selects part of a task's log, or of its diff.
type LogQuery struct {
	Cursor string
	Before string // the page that ends here, instead of from Cursor; "end" is the last
	Tail   int    // the last lines, instead of from Cursor
	Raw    bool   // the worker's own stdout, unparsed
	Size   int    // roughly the most bytes to return
	// Follow waits this long for more when there is nothing after Cursor.
	Follow time.Duration
	// Zone is that of the times in the log. Nil means the hub's.
	Zone *time.Location
}

// LogPage is part of a task's log.
type LogPage struct {
	Log    string `json:"log"`
	Raw    []byte `json:"raw,omitempty"`
	Cursor string `json:"cursor"` // where this page ends
	More   bool   `json:"more"`   // whether more is already written
	State  State  `json:"state,omitempty"`
	// Start is where a page asked for with Before begins, unless that is the beginning.
	Start string `json:"start,omitempty"`
}

// LogMatches are the lines of a log that contain the words searched for.
type LogMatches struct {
	Matches []LogMatch `json:"matches"`
	More    bool       `json:"more,omitempty"`
}

// LogMatch is a line that a search found. The page of the log from Cursor begins with it.
type LogMatch struct {
	Cursor string `json:"cursor"`
	Line   string `json:"line"`
}
