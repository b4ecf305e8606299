package api

import (
	"strconv"
	"strings"
	"time"
)

// AutoKey begins a key that a client made up so that it can send a delegation again safely.
const AutoKey = "auto:"

// Delegation asks for a new task. The schemas of the delegate tool and of the REST route come from
// its fields and their tags, as package schema describes.
type Delegation struct {
	Worker     string            `json:"worker" jsonschema:"A name from your brief. Several, with commas, race: accept one"`
	Prompt     string            `json:"prompt" jsonschema:"Self-contained: the worker sees nothing of this conversation. At most 1 MiB"`
	Title      string            `json:"title,omitempty" jsonschema:"A few words, for lists"`
	DataClass  string            `json:"data_class,omitempty" jsonschema:"The class of the data, if the project has classes"`
	Files      []string          `json:"files,omitempty" jsonschema:"Paths that the task concerns"`
	DependsOn  []ID              `json:"depends_on,omitempty" jsonschema:"It starts when these tasks are done, and sees their results and changes"`
	Workspace  string            `json:"workspace,omitempty" enum:"auto,worktree,shared" jsonschema:"auto: a private copy that lands when done. worktree: one that waits for accept. shared: in place"`
	Access     string            `json:"access,omitempty" enum:"read,edit,full" jsonschema:"At most the worker's own, which is the default"`
	Check      string            `json:"check,omitempty" jsonschema:"The name of a check from your brief, which must pass for the task to be done"`
	Review     string            `json:"review,omitempty" jsonschema:"A worker who must approve the changes"`
	Fix        *int              `json:"fix,omitempty" jsonschema:"How often a failed check or review goes back to the worker, 0 to 10"`
	First      bool              `json:"first,omitempty" jsonschema:"In a race, cancel the rest once one passes"`
	Model      string            `json:"model,omitempty" jsonschema:"One of the worker's models in your brief"`
	TimeoutSec float64           `json:"timeout_sec,omitempty"`
	Key        string            `json:"key,omitempty" jsonschema:"A repeated key returns the first task and starts nothing"`
	Options    map[string]string `json:"options,omitempty" jsonschema:"Strings for that kind of worker"`
}

// Timeout is TimeoutSec as a duration. Zero leaves the limit to the worker.
func (d Delegation) Timeout() time.Duration {
	return time.Duration(d.TimeoutSec * float64(time.Second))
}

// ID is an integer as models write one: 7, 7.0 or "7".
type ID int64

// UnmarshalJSON accepts each form that ID lists, and null as 0.
func (n *ID) UnmarshalJSON(data []byte) error {
	parsed, err := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(data), `"#`), ".0"), 10, 64)
	if err != nil && string(data) != "null" {
		return Errorf(Invalid, "%.40s is not an integer: task ids are small integers, which the list of tasks shows", data)
	}
	*n = ID(parsed)
	return nil
}

// Integers returns ids as plain integers.
func Integers(ids []ID) []int64 {
	plain := make([]int64, len(ids))
	for i, id := range ids {
		plain[i] = int64(id)
	}
	return plain
}

// Plan is tasks to create together or not at all.
type Plan struct {
	Steps []Step `json:"steps"`
}

// Step is one task of a plan.
type Step struct {
	Delegation
	Name  string   `json:"name"`
	After []string `json:"after,omitempty"` // names of earlier steps
}
