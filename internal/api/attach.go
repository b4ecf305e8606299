package api

// Attachment is a terminal on which the operator takes a task's conversation over.
type Attachment struct {
	// Terminal is the device of a pseudo-terminal on the hub's machine. PID is the process that holds its other end.
	Terminal string `json:"terminal"`
	PID      int    `json:"pid"`
	// Term and ColorTerm are the values of TERM and COLORTERM there.
	Term      string `json:"term,omitempty"`
	ColorTerm string `json:"color_term,omitempty"`
}
