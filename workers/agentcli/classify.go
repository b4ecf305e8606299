package agentcli

import (
	"regexp"
	"strconv"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
)

var causeCodes = map[workers.Cause]phrase.Code{
	workers.CauseOther:        phrase.AgentFailed,
	workers.CauseAuth:         phrase.AgentLoginFailed,
	workers.CauseExhausted:    phrase.AgentExhausted,
	workers.CauseOutage:       phrase.AgentOutage,
	workers.CauseUnreachable:  phrase.AgentUnreachable,
	workers.CauseEmpty:        phrase.AgentEmptyReply,
	workers.CauseNoSession:    phrase.AgentNoSession,
	workers.CauseUsageLimit:   phrase.AgentUsageLimit,
	workers.CauseNoCredits:    phrase.AgentNoCredits,
	workers.CauseExpiredLogin: phrase.AgentLoginExpired,
	workers.CauseSignInWanted: phrase.AgentSignInWanted,
}

var (
	statusPattern = text.Regexp(`(?i)(?:status|code|error|http)[\\"':( ]+([45]\d\d)\b`)
	causePatterns = []struct {
		cause   workers.Cause
		pattern func() *regexp.Regexp
	}{
		{workers.CauseNoSession, text.Regexp(`(?i)` + noSession)},
		{workers.CauseEmpty, text.Regexp(`(?i)empty response|empty reply|no response text`)},
		{workers.CauseExhausted, text.Regexp(`(?i)rate.?limit|quota|resource.exhausted|overloaded|high demand|usage limit|hit your limit|capacity`)},
		{workers.CauseSignInWanted, text.Regexp(`(?i)manual authorization is required`)},
		{workers.CauseUnreachable, text.Regexp(`(?i)ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|ENETUNREACH|EHOSTUNREACH|EPIPE|UND_ERR_|fetch failed|socket hang up` +
			`|connection (was )?(error|refused|failed|reset|closed|lost|dropped)|unable to connect|error sending request|waiting for network|network error` +
			`|stream disconnected|premature close|other side closed|error: terminated|request timed out|without a finish reason`)},
		{workers.CauseAuth, text.Regexp(`(?i)api.?key|auth method|auth type|authenticat|authoriz|not logged in|/login|GOOGLE_CLOUD_PROJECT`)},
		{workers.CauseOutage, text.Regexp(`(?i)server.error|service unavailable|bad gateway`)},
	}
)

// StatusIn returns the HTTP status that a message names, or 0.
func StatusIn(words string) int {
	match := statusPattern().FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	status, _ := strconv.Atoi(match[1])
	return status
}

// ClassifyAnswer is Classify for words that can only be the model server's, or the CLI's account of them. It
// alone finds obstacles, which hold a whole account, so it must never be given what a model or a tool wrote.
func ClassifyAnswer(status int, words string) workers.Failure {
	line := oneLine(words)
	if status == 0 {
		status = StatusIn(line)
	}
	if f, found := obstacleIn(status, line); found {
		return f
	}
	return Classify(status, words)
}

// Classify names the cause of a failure from its HTTP status, 0 if unknown, and the CLI's words.
func Classify(status int, words string) workers.Failure {
	words = Clip(oneLine(words), MaxMessage)
	if endedSignInPattern().MatchString(words) {
		return newFailure(workers.CauseAuth, phrase.AgentSignInEnded.With(), words)
	}
	if status == 0 {
		status = StatusIn(words)
	}
	return failureOf(causeOf(status, words), status, words)
}

func oneLine(words string) string {
	return strings.Join(strings.Fields(text.Plain(Clip(words, 8*MaxMessage))), " ")
}

func causeOf(status int, words string) workers.Cause {
	switch {
	case status == 401, status == 403:
		return workers.CauseAuth
	case status == 429, status == 503, status == 529:
		return workers.CauseExhausted
	case status == 408, status >= 500:
		return workers.CauseOutage
	}
	for _, c := range causePatterns {
		if c.pattern().MatchString(words) {
			return c.cause
		}
	}
	return workers.CauseOther
}

// failureOf returns a failure whose message names its cause, the HTTP status unless that is 0, and the words.
func failureOf(cause workers.Cause, status int, words string) workers.Failure {
	message := causeCodes[cause].With()
	if status != 0 {
		message = phrase.AgentWithStatus.With(message, status)
	}
	return newFailure(cause, message, Clip(words, MaxMessage))
}

// newFailure adds the vendor's words, if there are any, to the message.
func newFailure(cause workers.Cause, message phrase.Phrase, words string) workers.Failure {
	if wantsSignIn(cause) || cause.Obstacle() != "" {
		words = strings.TrimSuffix(words, ".") // the remedy will follow, after a full stop of its own
	}
	if words != "" {
		message = phrase.AgentWithWords.With(message, workers.OwnWords(words))
	}
	return workers.Failure{Cause: cause, Message: message}
}

// wantsSignIn reports whether the remedy for a cause is to sign in, or to give another key.
func wantsSignIn(cause workers.Cause) bool {
	return cause == workers.CauseAuth || cause == workers.CauseExpiredLogin || cause == workers.CauseSignInWanted
}
