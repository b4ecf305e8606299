// Package pid1 is init, the first process inside a supervised sandbox, and what it and its supervisor say
// to each other. It imports nothing that leads to package net, so that init skips the start-up of the
// rest of the program.
package pid1

const (
	// Argument starts this program as init. The words that follow are the ports to open, as one word with
	// spaces in it, then the program and its arguments.
	Argument = "__sandbox-init"
	// ScopeSockets stands in place of the ports, for a sandbox that shares the machine's network but not its
	// abstract sockets.
	ScopeSockets = "scope-sockets"

	// The descriptors that the supervisor hands down.
	SelfFD    = 3 // this program, which need not be visible inside
	ControlFD = 4 // a socket between the supervisor and init
	StderrFD  = 5 // the command's; bubblewrap has one of its own

	// exitNotStarted is the exit code when the command could not be started, as it is in a shell.
	exitNotStarted = 126
)

// Each message from init to the supervisor is one of these bytes, and then a number.
const (
	MessageListening = iota // the attached socket takes connections for the port of that index
	MessageStarted
	MessageSignaled // the signal of that number ended the command
)
