package workers_test

import (
	"fmt"
	"testing"

	"oyakata/workers"
)

func TestPasswordsInAddressesAreRedacted(t *testing.T) {
	env := []string{"DATABASE_URL=postgres://app:s3cr%40t-word@db/app", "TEST_DB=postgres://postgres:postgres@db", "REMOTE=ssh://git@example.com/a"}
	got := workers.Redact("postgres://app:s3cr%40t-word@db s3cr@t-word postgres://postgres:postgres@db ssh://git@example.com/a", env)
	if want := "postgres://app:[redacted]@db [redacted] postgres://postgres[redacted]db ssh://git@example.com/a"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestEveryUsualNameOfAPasswordIsRedacted(t *testing.T) {
	env := []string{"DB_PASS=first-word", "PGPASSWORD=second-word", "PWD=/workspace"}
	if got := workers.Redact("first-word second-word /workspace", env); got != "[redacted] [redacted] /workspace" {
		t.Errorf("got %s", got)
	}
}

func TestASecretIsFoundAfterAnyNumberOfOtherVariables(t *testing.T) {
	var env []string
	for i := range 5000 {
		env = append(env, fmt.Sprintf("OPTION_%d=ordinary-words", i))
	}
	env = append(env, "LATE_TOKEN=hidden-words")
	for range 2 {
		if got := workers.Redact("ordinary-words hidden-words", env); got != "ordinary-words [redacted]" {
			t.Errorf("got %q", got)
		}
	}
}
