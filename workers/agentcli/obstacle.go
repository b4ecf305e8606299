package agentcli

import (
	"strings"
	"time"

	"oyakata/internal/text"
	"oyakata/workers"
)

// These match what the vendors say of an account that cannot work for now. Any CLI may pass on any vendor's
// words, since it can be pointed at another's server. They are narrow on purpose: "You exceeded your current
// quota", for one, is also said of a limit that passes within a minute.
var (
	noCreditsWords = text.Regexp(`(?i)out of credits|credit balance is too low|credits are depleted|spend(ing)? cap\b|insufficient balance` +
		`|reached your specified (workspace )?API usage limits|account is in good standing|^Quota exceeded\. Check your plan and billing`)
	usageLimitWords   = text.Regexp(`(?i)hit your usage limit|exhausted your daily quota|quota will reset at|(hour|week|month) allocated quota exceeded`)
	expiredLoginWords = text.Regexp(`(?i)(access token|authentication session) could not be refreshed|OAuth (session|token) (has )?(been )?(expired|revoked)`)
)

// These match the ways in which the vendors say when a limit passes.
var (
	googleDelay = text.Regexp(`(?:quota will reset after|Suggested retry after|Please retry in) ((?:[\d.]+(?:ms|[hms]))+)`)
	codexTime   = text.Regexp(`(?i)try again at (?:(\w{3} \d\d?)(?:st|nd|rd|th), (\d{4}) )?(\d\d?:\d\d [AP]M)`)
	alibabaTime = text.Regexp(`quota will reset at (\d\d-\d\d \d\d:\d\d:\d\d) UTC`)
)

// longestRateLimit is the longest wait that is taken for a rate limit, and not for a usage limit.
const longestRateLimit = 2 * time.Minute

// obstacleIn returns the failure that a model server's words amount to, if they tell of an obstacle.
func obstacleIn(status int, words string) (f workers.Failure, found bool) {
	delay := delayIn(words)
	switch {
	case status == 402, noCreditsWords().MatchString(words):
		return failureOf(workers.CauseNoCredits, 0, words), true
	case expiredLoginWords().MatchString(words):
		return failureOf(workers.CauseExpiredLogin, 0, words), true
	case delay > longestRateLimit:
		return usageLimit(words, func(now time.Time) time.Time { return now.Add(delay) }), true
	case usageLimitWords().MatchString(words):
		return usageLimit(words, func(now time.Time) time.Time { return resetIn(words, now) }), true
	}
	return workers.Failure{}, false
}

func usageLimit(words string, reset func(now time.Time) time.Time) workers.Failure {
	f := failureOf(workers.CauseUsageLimit, 0, words)
	f.Reset = reset
	return f
}

// delayIn returns how long Google asks its client to wait, or 0.
func delayIn(words string) time.Duration {
	match := googleDelay().FindStringSubmatch(words)
	if match == nil {
		return 0
	}
	delay, _ := time.ParseDuration(match[1])
	return delay
}

// resetIn returns the time at which the words say that a limit passes, or zero. now is as for Failure.Reset.
func resetIn(words string, now time.Time) time.Time {
	if match := codexTime().FindStringSubmatch(words); match != nil {
		day := match[1] + " " + match[2]
		if match[1] == "" { // Codex leaves out today's date
			day = now.Format("Jan 2 2006")
		}
		reset, err := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+match[3], now.Location())
		if err != nil {
			return time.Time{}
		}
		return reset.Add(time.Minute) // it drops the seconds
	}
	if match := alibabaTime().FindStringSubmatch(words); match != nil {
		// It gives no year, so the first that is not long past is meant.
		for _, year := range []time.Time{now.UTC(), now.UTC().AddDate(1, 0, 0)} {
			reset, err := time.Parse(time.DateTime, year.Format("2006-")+match[1])
			if err == nil && now.Sub(reset) < 24*time.Hour {
				return reset
			}
		}
	}
	if strings.Contains(words, "exhausted your daily quota") {
		return nextPacificMidnight(now)
	}
	return time.Time{}
}

// nextPacificMidnight returns when the daily quotas of the Gemini API begin again.
func nextPacificMidnight(now time.Time) time.Time {
	pacific, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		pacific = time.FixedZone("PST", -8*60*60) // in summer, this is an hour late
	}
	year, month, day := now.In(pacific).Date()
	return time.Date(year, month, day+1, 0, 0, 0, 0, pacific)
}
