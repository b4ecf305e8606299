package agentcli

import (
	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
)

// OptionsOf describes a run to the agent that is to do it.
func OptionsOf(in workers.Invocation) WorkerOptions {
	return WorkerOptions{
		Session:            sessionOf(in),
		Permission:         permissionOf(in),
		Resume:             in.Resume,
		Output:             in.Confine.Output,
		Isolated:           in.Confine.Isolated,
		FreshHome:          environ.Get(in.Environ, "HOME") == freshHome(in),
		UnconfinedCommands: in.UnconfinedCommands,
		Interactive:        in.Terminal != "",
	}
}

// PromptOf returns all that a run's agent is told, which is nothing if the operator takes it over.
func PromptOf(in workers.Invocation) string {
	switch {
	case in.Terminal != "":
		return ""
	case in.Resume != "":
		return resumePreamble + in.Context + in.Prompt
	}
	return preamble + in.Context + "# Task\n\n" + in.Prompt
}

// WithRemedy returns a parser that adds to a failed login how to mend it.
func WithRemedy(parser workers.Parser, signIn phrase.Phrase) workers.Parser {
	return remedyParser{parser, signIn}
}

// FailureOf is Classify for a failure whose cause the CLI has named.
func FailureOf(cause workers.Cause, status int, words string) workers.Failure {
	return failureOf(cause, status, oneLine(words))
}
