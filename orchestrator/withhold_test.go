package orchestrator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"oyakata/internal/api"
	"oyakata/internal/statedir"
	"oyakata/policy"
	"oyakata/workers"
)

const canary = "CANARY"

// talker repeats its brief and its prompt, and as the vault's worker the canary too, everywhere it can.
const talker = `cat "$OYAKATA_BRIEF_FILE" "$OYAKATA_PROMPT_FILE"; echo "$SECRET"; echo "$SECRET" >&2
[ -z "$OYAKATA_OUTPUT_DIR" ] || echo "$SECRET" > "$OYAKATA_OUTPUT_DIR/$SECRET"
f=code.$OYAKATA_TASK_ID; until [ -s $f ]; do sleep 0.01; done; read code < $f; rm $f; exit $code`

func secretive(root string, withhold bool) Settings {
	s := Settings{Workers: map[string]workers.Worker{}, Env: []string{"PATH=" + os.Getenv("PATH")}, Concurrency: 8, Limits: workers.Limits{LogSize: 1 << 20}, QuestionTimeout: time.Hour}
	for name, locality := range map[string]api.Locality{"vault": api.Local, "local": api.Local, "cloud": api.Cloud} {
		s.Workers[name] = workers.Worker{Name: name, Kind: workers.Command, Command: []string{"/bin/sh", "-c", talker}, Access: "full", Locality: locality, ForMaster: true}
	}
	vault := s.Workers["vault"]
	vault.Command = []string{"/bin/sh", "-c", `[ -z "$OYAKATA_OUTPUT_DIR" ] || SECRET=` + canary + "\n" + talker}
	s.Workers["vault"], s.Workers[api.Ticket] = vault, workers.Worker{Name: api.Ticket, Kind: api.Ticket, Access: "edit", Locality: api.Cloud, ForMaster: true}
	s.Policy = policy.Rules{Root: root, Classes: []policy.Class{
		{Name: "secret", Workers: []string{"vault"}, LocalOnly: true, Withhold: true, Patterns: []*regexp.Regexp{regexp.MustCompile(canary)}},
	}}
	if !withhold { // the operator has since opened the class to all
		s.Policy.Classes = []policy.Class{{Name: "secret", Workers: []string{"vault", "local", "cloud"}}}
	}
	return s
}

// seenBy is all that a caller can get out of the hub.
func seenBy(o *Orchestrator, caller api.Caller, tasks int64) string {
	ctx := context.Background()
	var all []any
	keep := func(v any, err error) { all = append(all, v, fmt.Sprint(err)) }
	keep(o.Tasks(caller, api.TaskQuery{All: true}))
	keep(o.ReadBoard(caller, api.BoardQuery{Cursor: "0"}))
	if caller.Role != api.Worker {
		keep(o.Wait(ctx, caller, api.Wait{}))
		keep(o.AuditTrail(caller, api.AuditQuery{}))
		keep(o.Brief(caller))
		last, _ := o.board.LastSeq()
		stream, _ := o.Events(caller, 0)
		_ = stream(ctx, func(e api.Event) error {
			keep(e, nil)
			if e.Seq >= last {
				return errors.New("enough")
			}
			return nil
		})
	}
	for id := range tasks + 1 {
		keep(o.Task(caller, id))
		if caller.Role != api.Worker {
			keep(o.Log(ctx, caller, id, api.LogQuery{}))
			keep(o.Diff(ctx, caller, id, api.DiffQuery{}))
		}
	}
	data, _ := json.Marshal(all)
	return string(data)
}

func TestNothingButAReleaseGivesACloudCallerAWithheldText(t *testing.T) {
	base, ctx := t.TempDir(), context.Background()
	master, observer := api.Caller{Role: api.Master, Locality: api.Cloud}, api.Caller{Role: api.Observer, Locality: api.Cloud}
	rapid.Check(t, func(t *rapid.T) {
		root, _ := os.MkdirTemp(base, "")
		state, _ := os.MkdirTemp(base, "")
		o, err := Open(Options{Root: root, State: statedir.Dir(state), Credential: "c", Log: zerolog.Nop()}, secretive(root, true))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _, _ = o.Cancel(ctx, operator, api.Cancellation{All: true}); _ = o.Close() }()
		first, err := o.Delegate(operator, api.Delegation{Worker: "vault", Prompt: canary, Key: "first"})
		if err != nil || !first.Withheld {
			t.Fatalf("%+v, %v", first, err)
		}
		count, withholding := int64(1), true
		pick := func(t *rapid.T) api.Task {
			task, _ := o.Task(operator, rapid.Int64Range(1, count).Draw(t, "task"))
			return task
		}
		// act checks what an operation answers. Only the operator, and only while that classifies it, says the canary.
		act := func(do func(t *rapid.T, caller api.Caller, words string) (any, error)) func(*rapid.T) {
			return func(t *rapid.T) {
				caller, words := rapid.SampledFrom([]api.Caller{master, operator}).Draw(t, "caller"), "hello"
				if caller == operator && withholding && rapid.Bool().Draw(t, "secretly") {
					words = canary
				}
				v, err := do(t, caller, words)
				if data, _ := json.Marshal([]any{v, fmt.Sprint(err)}); caller == master && strings.Contains(string(data), canary) {
					t.Fatalf("the master was answered %s", data)
				}
			}
		}
		worker := rapid.SampledFrom([]string{"vault", "vault", "local", "cloud", api.Ticket})
		asWorker := func(task api.Task) api.Caller {
			return api.Caller{Role: api.Worker, Locality: task.Locality, TaskID: task.ID, Attempt: task.Attempts}
		}
		t.Repeat(map[string]func(*rapid.T){
			"delegate": act(func(t *rapid.T, caller api.Caller, words string) (any, error) {
				d := api.Delegation{Worker: worker.Draw(t, "worker"), Prompt: words, DataClass: rapid.SampledFrom([]string{"", "public", "secret"}).Draw(t, "class")}
				d.Key = rapid.SampledFrom([]string{"", "", "", "first"}).Draw(t, "key")
				if rapid.Bool().Draw(t, "depends") {
					d.DependsOn = []api.ID{api.ID(pick(t).ID)}
				}
				task, err := o.Delegate(caller, d)
				count = max(count, task.ID)
				return task, err
			}),
			"reply": act(func(t *rapid.T, caller api.Caller, words string) (any, error) {
				return o.Reply(caller, pick(t).ID, api.Reply{Text: words})
			}),
			"instruct": act(func(t *rapid.T, caller api.Caller, words string) (any, error) {
				return o.Post(caller, api.Post{Text: words, To: api.Recipient(pick(t).ID), Kind: api.KindInstruction})
			}),
			"retry": act(func(t *rapid.T, caller api.Caller, _ string) (any, error) {
				return o.Retry(caller, pick(t).ID, api.Retry{Worker: worker.Draw(t, "worker")})
			}),
			"accept": act(func(t *rapid.T, caller api.Caller, _ string) (any, error) {
				return o.Accept(caller, pick(t).ID, api.Acceptance{})
			}),
			"cancel": act(func(t *rapid.T, caller api.Caller, _ string) (any, error) {
				return o.Cancel(ctx, caller, api.Cancellation{IDs: []int64{pick(t).ID}})
			}),
			"release as the master": act(func(t *rapid.T, _ api.Caller, _ string) (any, error) {
				return o.Release(master, pick(t).ID, api.Release{})
			}),
			"speak": func(t *rapid.T) { // a worker repeats all that it can find out
				task := pick(t)
				words := "nothing"
				if strings.Contains(seenBy(o, asWorker(task), count), canary) {
					words = canary
				}
				if task.State == api.Running && rapid.Bool().Draw(t, "asks") {
					_, _ = o.Ask(ctx, asWorker(task), api.Question{Text: words})
				} else if task.State == api.Running && !isTicket(task.Kind) {
					kind := rapid.SampledFrom([]string{api.KindNote, api.KindProgress, api.KindCaution}).Draw(t, "kind")
					_, _ = o.Post(asWorker(task), api.Post{Text: words, Kind: kind, To: api.Recipient(rapid.Int64Range(-1, count).Draw(t, "to"))})
				}
			},
			"finish": func(t *rapid.T) {
				if task := pick(t); task.State == api.Running && !isTicket(task.Kind) {
					_ = os.WriteFile(filepath.Join(root, fmt.Sprint("code.", task.ID)), fmt.Appendln(nil, rapid.IntRange(0, 1).Draw(t, "code")), 0o600)
					_, _ = o.waitFor(ctx, time.Minute, nil, func() (bool, error) {
						now, err := o.board.Task(task.ID)
						return err != nil || now.State != api.Running || now.Attempts > task.Attempts, err
					})
				}
			},
			"reload": func(t *rapid.T) {
				withholding = rapid.IntRange(0, 3).Draw(t, "withholding") > 0
				_ = o.Configure(secretive(root, withholding))
			},
			"": func(t *rapid.T) {
				for _, caller := range []api.Caller{master, observer, asWorker(api.Task{ID: count, Locality: api.Cloud})} {
					if seen := seenBy(o, caller, count); strings.Contains(seen, canary) {
						t.Fatalf("%s sees %s", callerName(caller), seen)
					}
				}
			},
		})
		if !strings.Contains(seenBy(o, operator, count), canary) {
			t.Fatal("there was nothing to withhold")
		}
	})
}

func TestWhereAPageEndsDoesNotTellAWithheldMessagesLength(t *testing.T) {
	root := t.TempDir()
	o, err := Open(Options{Root: root, State: statedir.Dir(t.TempDir()), Credential: "c", Log: zerolog.Nop()}, secretive(root, true))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = o.Cancel(context.Background(), operator, api.Cancellation{All: true}); _ = o.Close() }()
	task, err := o.Delegate(operator, api.Delegation{Worker: "vault", Prompt: canary})
	for range 3 {
		if err == nil {
			_, err = o.Post(api.Caller{Role: api.Worker, Locality: api.Local, TaskID: task.ID, Attempt: 1}, api.Post{Text: strings.Repeat(canary, 500)})
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for caller, want := range map[api.Caller]int{operator: 1, {Role: api.Master, Locality: api.Cloud}: 3} {
		if page, err := o.ReadBoard(caller, api.BoardQuery{Cursor: "0", Size: 2000}); err != nil || len(page.Messages) != want {
			t.Errorf("%s got %d messages, %v", callerName(caller), len(page.Messages), err)
		}
	}
}
