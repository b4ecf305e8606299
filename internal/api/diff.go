package api

// DiffQuery selects part of a task's changes.
type DiffQuery struct {
	LogQuery
	// Paths, if any, are the files and folders to show. Each is from the project's folder, and may have wildcards.
	Paths []string
	// File, in place of Paths, is one file, named exactly as in the list of files.
	File string
	// Stat asks for the list of the files in place of the patch.
	Stat bool
	// Folded asks for a patch to read, not to apply. It opens with the list of the files, and leaves out the
	// content of binary files, and of lock files unless Paths names them.
	Folded bool
}

// FileStat says how one file is changed.
type FileStat struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path,omitempty"` // of a file that is renamed
	Status  string `json:"status" enum:"added,deleted,modified,renamed"`
	Added   int    `json:"added"` // lines
	Deleted int    `json:"deleted"`
	Binary  bool   `json:"binary,omitempty"`
	Link    bool   `json:"link,omitempty"` // it is a symbolic link, or was one
	// Mode is git's, such as 100755. It is given if it has changed, or if a new file is a program.
	Mode string `json:"mode,omitempty"`
}

// FilePage is part of a file as a task has left it.
type FilePage struct {
	Raw    []byte `json:"raw"`
	Cursor string `json:"cursor"`
	More   bool   `json:"more"`
}

// DiffPage is part of a task's changes.
type DiffPage struct {
	// Files is given if Stat was asked for. Diff then has the same list as text.
	Files  []FileStat `json:"files,omitempty"`
	Diff   string     `json:"diff"`
	Raw    []byte     `json:"raw,omitempty"` // instead of Diff, if asked for: a file need not be UTF-8
	Cursor string     `json:"cursor"`
	More   bool       `json:"more"`
	// Attempt is the task's latest as the page was read.
	Attempt int `json:"attempt"`
	// ChangesHash identifies all of the changes, however little of them the page has, and a withheld
	// task's result with them. Only a page asked for without a cursor has it, so that it is never
	// newer than any page that was read.
	ChangesHash string `json:"changes_hash,omitempty"`
}
