package answer

import "testing"

func TestAnswer(t *testing.T) {
	if got := Answer(); got != "42nd" {
		t.Errorf("got %s", got)
	}
}
