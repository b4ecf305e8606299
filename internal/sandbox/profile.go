// Package sandbox confines a command and all that it starts. A Profile says which paths, hosts and
// variables the command gets, and Profile.Command builds the command. It uses bubblewrap, and so is
// unavailable on systems other than Linux.
//
// PublicAddress guards an agent's own requests, on any system.
package sandbox

import (
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/proxy"
)

// ErrUnavailable means that this machine cannot confine a command.
var ErrUnavailable = phrase.Errorf("the sandbox is unavailable")

// ProxyPort is where a sandbox finds its Proxy, on its own loopback.
const ProxyPort = 18433

// Profile says what a sandbox lets through. The zero value lets nothing through. In every sandbox the
// command sees only its own processes, and has no privileges.
//
// The file system is Base, with Private, Show and Hide laid over it. Their paths may lie inside each
// other in any order: the innermost rule wins. At one path Hide wins over Show, and Show over Private.
type Profile struct {
	Base Base
	// Private lists folders that start empty, can be written, and vanish with the sandbox.
	Private []string
	// PrivateSize bounds each private folder, in bytes, if bubblewrap is new enough. Zero is no bound.
	PrivateSize int
	// Home, if set, is a folder that is shown writable in place of the user's home.
	Home string
	Show []Bind
	// Copies need a Supervisor and Records. Finish removes them.
	Copies []Copy
	// Hide lists folders and files that can be neither read nor written. One that does not exist is
	// skipped. A file stays hidden only until it is replaced from outside.
	Hide []string
	// Pin lists paths in a writable folder that stay where they are: no folder above one can be renamed.
	// Those of Hide always do.
	Pin []string
	// Dir is the working folder. If it would be out of sight in a private folder, it is shown read-only.
	Dir string

	// Network shares the machine's network. Without it there is only a private loopback, and Forward.
	Network bool
	// Forward and Proxy need a Supervisor. It is for Env to tell the command of the proxy.
	Forward []Forward
	Proxy   *proxy.Rules
	// ProxyVariables are for a Proxy with Network, which must have a Pass. It then listens on a free port of the
	// machine's loopback, and the supervisor sets these variables to its address.
	ProxyVariables []string

	// Env is the command's whole environment, apart from PWD and, on a ReadOnly or System base, TMPDIR.
	Env []string
	// HostEnv gives the PATH on which bubblewrap is found, and the user's HOME. If nil, it is Env.
	HostEnv []string

	// Supervisor is the absolute path of this program, for a command that runs long or on a terminal.
	// A supervised command keeps its terminal, gets signals, and can start a sandbox of its own. What it
	// leaves running gets SIGTERM and five seconds. Root runs under another user id there.
	//
	// Without a Supervisor the command starts sooner, has no terminal, and its end kills all that it started.
	Supervisor string
	// Records is a folder, out of the command's reach, in which the supervisor notes its copies and what
	// its proxy has refused.
	Records string
}

// Base is what a sandbox has of the machine's file system before any other rule.
type Base int

const (
	// Empty has only the command's program, which must be a compiled one, and its shared libraries.
	// It has no devices and no /proc, and so cannot have a Supervisor.
	Empty Base = iota
	// System has only the system's own folders, such as /usr and /etc, read-only and without their secrets
	// and sockets. /tmp, /var/tmp and /run are private. What Show adds comes with the links that lead to it.
	System
	// ReadOnly has the machine's files, read-only. /tmp, /var/tmp, /dev/shm and /run are private.
	ReadOnly
	// Writable has the machine's files as usual.
	Writable
)

// Bind shows a folder or file in a sandbox. A missing From is an error if it is to be written, and is
// otherwise skipped. At must exist, unless it lies in a hidden, private or writable folder.
type Bind struct {
	From     string
	At       string // From, if empty
	Writable bool
	// Layers lie under From, the topmost first, and From takes all writes. They need At and a Supervisor.
	Layers []string
	// Optional shows the first layer read-only if the kernel refuses to lay From over it.
	Optional bool
}

// Copy is a file of which a sandbox gets a copy, if it exists.
type Copy struct {
	From string
	At   string // directly in Home, or in a folder that is shown writable in place of another
	// Login keeps the two files the same while the command runs, as far as it only refreshes the tokens.
	Login bool
}

// Forward lets a sandbox without a network reach one server. Each connection is dialled afresh.
type Forward struct {
	Port int    // on 127.0.0.1 and ::1 inside; 1024 or above
	To   string // host:port outside
}
