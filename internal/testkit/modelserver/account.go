package modelserver

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// UsageLimit answers as the vendor does when a plan's allowance is used up until reset. With a zero time,
// the answer states no reset.
//
// Claude Code tells a limit from a plain 429 only under a subscription: give it CLAUDE_CODE_OAUTH_TOKEN, with
// any value, and no ANTHROPIC_API_KEY. The other CLIs do so under any login. With a zero time, Gemini meets its daily
// quota, and Qwen Code retries for minutes before it shows the words. Codex prints the reset to the minute.
func UsageLimit(reset time.Time) Step {
	return Step{func(r *Request) reply {
		switch r.format.(type) {
		case anthropic:
			return anthropicLimit(reset)
		case responses:
			return openAILimit(reset)
		case gemini:
			return googleLimit(reset)
		case chat:
			return alibabaLimit(reset)
		}
		return reply{status: http.StatusTooManyRequests}
	}}
}

// OutOfCredits answers as the vendor does when an account has no money left, or has reached its spend cap.
// Every CLI shows it under any login.
func OutOfCredits() Step {
	return Step{func(r *Request) reply {
		switch r.format.(type) {
		case anthropic:
			return reply{status: http.StatusBadRequest, body: object{"type": "error", "error": object{
				"type":    "invalid_request_error",
				"message": "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits.",
			}}}
		case responses:
			return reply{
				status: http.StatusTooManyRequests,
				header: map[string]string{"x-codex-rate-limit-reached-type": "workspace_owner_credits_depleted"},
				body:   object{"error": object{"type": "usage_limit_reached", "plan_type": "business"}},
			}
		case gemini:
			return googleRefusal("Your project has exceeded its monthly spending cap. Please go to AI Studio at https://ai.studio/spend to manage your project spend cap.")
		case chat:
			return reply{status: http.StatusBadRequest, body: object{"error": object{
				"type": "Arrearage", "code": "Arrearage", "message": "Access denied, please make sure your account is in good standing.",
			}}}
		}
		return reply{status: http.StatusPaymentRequired}
	}}
}

func anthropicLimit(reset time.Time) reply {
	const prefix = "anthropic-ratelimit-unified-"
	header := map[string]string{prefix + "status": "rejected", prefix + "representative-claim": "five_hour"}
	if !reset.IsZero() {
		header[prefix+"reset"] = strconv.FormatInt(reset.Unix(), 10)
	}
	const status = http.StatusTooManyRequests
	return reply{status: status, header: header, body: anthropic{}.failure(status, "This request would exceed your account's rate limit. Please try again later.")}
}

func openAILimit(reset time.Time) reply {
	failure := object{"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "plus"}
	if !reset.IsZero() {
		failure["resets_at"] = reset.Unix()
	}
	return reply{status: http.StatusTooManyRequests, body: object{"error": failure}}
}

func googleLimit(reset time.Time) reply {
	const types = "type.googleapis.com/google.rpc."
	if reset.IsZero() {
		return googleRefusal("You exceeded your current quota, please check your plan and billing details.",
			object{"@type": types + "QuotaFailure", "violations": []any{object{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}}})
	}
	left := time.Until(reset).Round(time.Second)
	return googleRefusal(fmt.Sprintf("You have exhausted your capacity on this model. Your quota will reset after %s.", left),
		object{"@type": types + "ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
		object{"@type": types + "RetryInfo", "retryDelay": fmt.Sprintf("%.0fs", left.Seconds())})
}

func googleRefusal(message string, details ...object) reply {
	failure := object{"code": http.StatusTooManyRequests, "status": "RESOURCE_EXHAUSTED", "message": message}
	if len(details) > 0 {
		failure["details"] = details
	}
	return reply{status: http.StatusTooManyRequests, body: object{"error": failure}}
}

// alibabaLimit is the answer of a Token Plan, which states its reset, or else of a Coding Plan, which does not.
func alibabaLimit(reset time.Time) reply {
	failure := object{"code": "throttling", "message": "hour allocated quota exceeded."}
	if !reset.IsZero() {
		message := "Your token-plan 1-week quota has been exhausted. The quota will reset at " + reset.UTC().Format("01-02 15:04:05") + " UTC."
		failure = object{"code": "insufficient_quota", "message": message}
	}
	return reply{status: http.StatusTooManyRequests, body: object{"error": failure}}
}
