package sandbox

// Jail confines a whole agent, with all that it starts. It has its own processes, and no
// privileges: root runs under another number, and owns only root's files.
type Jail struct {
	// Hide lists folders and files to mask, read-only. One that does not exist is passed over.
	// A file's mask lasts only until the file is replaced from outside.
	Hide []string
	// Show may lie inside a hidden folder, and hidden paths may lie inside these: the innermost
	// rule wins, and Hide wins a tie.
	Show []Bind
	// ReadOnly makes all that is not in Show read-only, and /tmp, /var/tmp, /dev/shm and /run
	// private. Otherwise the machine is as usual.
	ReadOnly bool
	// Offline leaves no network, except Reach.
	Offline bool
	Reach   []Forward
}

// Bind puts a folder or file in a Jail. A missing From is an error if it is to be written, and is
// otherwise passed over. At must exist, unless it lies in a hidden, private or writable folder.
type Bind struct {
	From     string
	At       string // From, if empty
	Writable bool
}

// Forward lets an Offline jail reach one server. Each connection is dialled afresh.
type Forward struct {
	Port int    // on 127.0.0.1 and ::1 inside; 1024 or above
	To   string // host:port outside
}
