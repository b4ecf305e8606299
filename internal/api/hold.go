package api

import (
	"time"

	"oyakata/internal/phrase"
)

// Obstacle is why none of an account's workers can work for now.
type Obstacle string

// The obstacles.
const (
	UsageLimit   Obstacle = "usage_limit" // it passes by itself
	NoCredits    Obstacle = "no_credits"
	ExpiredLogin Obstacle = "expired_login"
)

// Words names the obstacle.
func (o Obstacle) Words() phrase.Phrase {
	return map[Obstacle]phrase.Fixed{UsageLimit: "usage limit", NoCredits: "no credits", ExpiredLogin: "expired login"}[o].Words()
}

// NeedsOperator reports whether only a person can remove the obstacle.
func (o Obstacle) NeedsOperator() bool { return o == NoCredits || o == ExpiredLogin }

// Hold is a time in which an account's workers start no task.
type Hold struct {
	Workers []string  `json:"workers"`
	Cause   Obstacle  `json:"cause" enum:"usage_limit,no_credits,expired_login"`
	Error   string    `json:"error,omitempty"` // what the vendor said
	Since   time.Time `json:"since"`
	// ResumeAt is when one task is tried, while the hold lasts. Until is when it ended, once it has.
	ResumeAt *time.Time `json:"resume_at,omitempty"`
	Until    *time.Time `json:"until,omitempty"`
}

// HookBacklog is a hook that has fallen behind the board's events.
type HookBacklog struct {
	Hook   int       `json:"hook"`   // its place under hooks in AGENT.yaml, from 0
	Events int       `json:"events"` // that it has yet to finish
	Since  time.Time `json:"since"`  // the time of the oldest
}
