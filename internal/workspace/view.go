package workspace

// View says how a private copy is laid at the project's own path for one run. The zero value is no
// copy: the run works on the files that are at its working folder.
type View struct {
	// Top is where the copy appears. It is the project's folder, or the top of its repository.
	Top string
	// Folder takes all that the run writes under Top. Without Layers it holds all of the files.
	Folder string
	// Layers lie under Folder, the topmost first, in the format of Linux's overlay file system with
	// userxattr. No run changes them.
	Layers []string
	// OwnLayers counts the Layers down to the one that the task's earlier runs wrote, if there is one.
	OwnLayers int
	// Borrowed are the object folders of the operator's repositories, which the copy's git reads.
	Borrowed []Borrowed
	// Large lists ignored folders under Top that were too large to mirror. Each is laid over its place in
	// the copy by itself.
	Large []Large
}

// Borrowed is a folder of the operator's that a run reads at another path.
type Borrowed struct {
	From string // it may lie under Top, where the copy covers it
	At   string // an existing folder outside Top
}

// Large is an ignored folder of the operator's, with the folder that takes what a run writes in it.
type Large struct {
	Path   string // absolute; the copy has an empty folder there
	Folder string
}
