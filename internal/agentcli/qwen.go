package agentcli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

type qwen struct{}

// qwenSettingsVariable names the system settings, which outrank the user's and are merged with them.
const qwenSettingsVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"

// qwenIndirectTools could get round a permission: they change mode, start other agents, or run code.
var qwenIndirectTools = []string{
	"agent", "create_sub_session", "team_create", "send_message", "workflow", "exec", "monitor", "skill",
	"enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree", "cron_create", "loop_wakeup",
	"save_memory", "artifact", "image_gen",
}

func (qwen) Info() Info {
	return Info{
		Kind: "qwen", MasterName: "qwen-code", Title: "Qwen Code", Program: "qwen",
		Install: "npm install -g @qwen-code/qwen-code",
		SignIn:  "Run `qwen` and give it a Coding Plan or API key in /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL.",
		Tested:  "0.24.4", Node: 22,
		LocalModel: true,
	}
}

func (qwen) variables(env environment) variables {
	file := filepath.Join(env.folder("QWEN_HOME", ".qwen"), "settings.json")
	vars := variables{
		keys: []string{"OPENAI_API_KEY", "QWEN_*KEY*", "QWEN_*TOKEN", "DASHSCOPE_*KEY", "BAILIAN_*KEY"},
		marks: []string{
			"QWEN_CODE", "QWEN_CODE_CLI", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_RELAUNCH_ARGS", "QWEN_CODE_LAUNCHER_PID",
			"QWEN_CODE_SESSION_ID", "QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_PROJECT_DIR",
			"QWEN_CODE_MESSAGING_*", "QWEN_CODE_IDE_*", "QWEN_CODE_PRIVATE_*",
		},
		settings: []string{file},
		home:     "QWEN_HOME",
	}
	// With no endpoint or model beside it, this is a key for OpenAI, and Qwen would send it to its
	// own default endpoint.
	settings, _ := os.ReadFile(file)
	if env.get("OPENAI_BASE_URL") == "" && env.get("OPENAI_MODEL") == "" && !bytes.Contains(settings, []byte(`"baseUrl"`)) {
		vars.withheld = []string{"OPENAI_API_KEY"}
	}
	return vars
}

func (qwen) login(env environment, workDir string) login {
	dir := env.folder("QWEN_HOME", ".qwen")
	l := login{
		files:    []string{filepath.Join(dir, ".env"), filepath.Join(workDir, ".qwen", ".env")},
		settings: map[string][]string{filepath.Join(dir, "settings.json"): {`"selectedType"`}},
	}
	method := selectedAuthType(filepath.Join(workDir, ".qwen", "settings.json"), filepath.Join(dir, "settings.json"))
	if method == "qwen-oauth" || method == "" && env.get("QWEN_OAUTH") != "" {
		l.ended = "is set to use Qwen OAuth, which ended on 15 April 2026"
	}
	// A key alone chooses no provider.
	if env.get("OPENAI_BASE_URL") != "" && env.get("OPENAI_MODEL")+env.get("QWEN_MODEL") != "" {
		l.variables = append(l.variables, "OPENAI_API_KEY")
	}
	return l
}

func (qwen) Abilities(p Permission) string { return toolAbilities(p) }

func (qwen) NewParser() Parser { return &qwenParser{} }

func (q qwen) Worker(o WorkerOptions) (Launch, error) {
	mode, allow, deny := "default", o.shellRules("run_shell_command"), slices.Clone(qwenIndirectTools)
	if len(allow) == 0 {
		deny = append(deny, "run_shell_command")
	}
	if o.network() {
		allow = append(allow, "web_fetch", "web_search")
	} else {
		deny = append(deny, "web_fetch", "web_search")
	}
	switch {
	case o.full():
		mode, deny = "yolo", []string{}
	case o.edit():
		// The auto-edit mode would allow a write anywhere on the machine.
		allow = append(allow, "edit(./**)", "write_file(./**)", "notebook_edit(./**)")
		// Settings and hooks written there would run commands for the next worker.
		deny = append(deny, "edit(./.qwen/**)", "edit(./.git/**)")
	default:
		deny = append(deny, "edit", "write_file", "notebook_edit")
	}
	launch, err := q.launch(o.Session, object{
		"tools":       object{"visible": []string{"web_fetch"}}, // unless denied
		"permissions": object{"allow": append(allow, "mcp__"+serverName), "deny": deny},
		// By default the first retry after a 429 comes a minute later.
		"model": object{"generationConfig": object{"maxRetries": 3, "retryInitialDelayMs": 1000, "retryMaxDelayMs": 4000}},
		// These cost a model call after the answer, and write to the user's memory.
		"memory": object{"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
	})
	if err != nil {
		return Launch{}, err
	}
	launch.Args = slices.Concat(launch.Args, flag("--resume", o.Resume), []string{"--output-format=stream-json", "--approval-mode=" + mode})
	if dir := o.output(); dir != "" { // in its rules, an absolute path begins with two slashes
		launch.Args = append(launch.Args, "--allowed-tools=edit(/"+dir+"/**)", "--allowed-tools=write_file(/"+dir+"/**)")
	}
	launch.Env = append(launch.Env, "QWEN_CODE_NO_RELAUNCH=true", "QWEN_CODE_SUPPRESS_YOLO_WARNING=1")
	launch.Env = append(launch.Env, o.env().override("OPENAI_LOG", "info")...) // for qwenParser
	return launch, nil
}

func (q qwen) Master(o MasterOptions) (Launch, error) {
	companion := qwenCompanion{newTracker(), newHookLine(o)}
	launch, err := q.launch(o.Session, object{"permissions": object{"allow": []string{"mcp__" + serverName}}, "hooks": companion.hooks()})
	if err != nil {
		return Launch{}, err
	}
	// The brief normally arrives as MCP instructions, which keeps it off the command line.
	if o.MCPURL == "" {
		brief, err := briefArgument(o.Brief)
		if err != nil {
			return Launch{}, err
		}
		launch.Args = append(launch.Args, flag("--append-system-prompt", brief)...)
	}
	launch.Args = append(launch.Args, o.Args...)
	launch.Companion = companion
	launch.Finish, err = companion.listen()
	return launch, err
}

// launch hands Qwen its settings as the system's. Unlike --mcp-config, those expand variables.
func (qwen) launch(s Session, ours object) (Launch, error) {
	file := filepath.Join(s.Dir, "qwen-settings.json")
	launch := Launch{Args: flag("--model", s.Model), Env: s.env().override(qwenSettingsVariable, file)}
	if s.MCPURL != "" {
		ours["mcpServers"] = object{serverName: object{
			"httpUrl": s.MCPURL, "headers": object{"Authorization": bearer},
			"trust": true, "alwaysLoadTools": true, "timeout": callTimeout.Milliseconds(),
		}}
		// Otherwise a quick first prompt goes out before the tools and their instructions are in.
		launch.Env = append(launch.Env, s.env().override("QWEN_CODE_LEGACY_MCP_BLOCKING", "1")...)
	}
	settings, err := qwenSystemSettings(s.env())
	if err != nil {
		return Launch{}, err
	}
	merge(settings, ours)
	if s.BaseURL != "" {
		base, err := s.openAIBase()
		if err != nil {
			return Launch{}, err
		}
		// A provider of the same model in the user's settings would outrank the flags.
		settings["modelProviders"], settings["fastModel"] = object{"openai": []any{}}, ""
		launch.Args = append(launch.Args, "--auth-type=openai", "--openai-base-url="+base)
		launch.Env = append(launch.Env, "OPENAI_API_KEY="+s.baseURLKey())
	}
	return launch, writeJSON(file, settings)
}

// qwenSystemSettings reads the administrator's settings, whose place ours take.
func qwenSystemSettings(env environment) (object, error) {
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	path = cmp.Or(env.restored().get(qwenSettingsVariable), path)
	settings := object{}
	data, err := os.ReadFile(path)
	if err == nil {
		var found object
		err = json.Unmarshal(data, &found)
		merge(settings, found)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read Qwen Code's system settings; %s must be readable JSON without comments: %w", path, err)
	}
	return settings, nil
}

// merge adds to settings what they do not already say, and joins lists of rules and of hooks.
func merge(settings, more object) {
	for key, value := range more {
		switch old := settings[key].(type) {
		case nil:
			settings[key] = value
		case object:
			if value, ok := value.(object); ok {
				merge(old, value)
			}
		case []any:
			rules, _ := value.([]string)
			for _, rule := range rules {
				old = append(old, rule)
			}
			hooks, _ := value.([]object)
			for _, hook := range hooks {
				old = append(old, hook)
			}
			settings[key] = old
		}
	}
}
