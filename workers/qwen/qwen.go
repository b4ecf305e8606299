// Package qwen is all that is known about Qwen Code, as a worker and as a master.
package qwen

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind qwen.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI.
type cli struct{}

// object is a JSON object.
type object = map[string]any

// settingsVariable names the system settings, which outrank the user's and are merged with them.
const settingsVariable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"

// indirectTools could get round a permission: they change mode, start other agents, or run code.
var indirectTools = []string{
	"agent", "create_sub_session", "team_create", "send_message", "workflow", "exec", "monitor", "skill",
	"enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree", "cron_create", "loop_wakeup",
	"save_memory", "artifact", "image_gen",
}

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "qwen", MasterName: "qwen-code", Title: "Qwen Code", Program: "qwen",
		Install: "npm install -g @qwen-code/qwen-code",
		SignIn:  phrase.SignInToQwen.With(),
		Tested:  "0.24.4", Node: 22,
		LocalModel: true,
	}
}

func userFolder(env []string) string { return agentcli.Folder(env, "QWEN_HOME", ".qwen") }

func (cli) Variables(env []string) workers.Variables {
	file := filepath.Join(userFolder(env), "settings.json")
	vars := workers.Variables{
		Keys: []string{"OPENAI_API_KEY", "QWEN_*KEY*", "QWEN_*TOKEN", "DASHSCOPE_*KEY", "BAILIAN_*KEY"},
		Markers: []string{
			"QWEN_CODE", "QWEN_CODE_CLI", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_RELAUNCH_ARGS", "QWEN_CODE_LAUNCHER_PID",
			"QWEN_CODE_SESSION_ID", "QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_PROJECT_DIR",
			"QWEN_CODE_MESSAGING_*", "QWEN_CODE_IDE_*", "QWEN_CODE_PRIVATE_*",
		},
		SettingsFile: file,
		Home:         "QWEN_HOME",
	}
	// With no endpoint or model beside it, this is a key for OpenAI, and Qwen would send it to its
	// own default endpoint.
	settings, _ := os.ReadFile(file)
	if environ.Get(env, "OPENAI_BASE_URL") == "" && environ.Get(env, "OPENAI_MODEL") == "" && !bytes.Contains(settings, []byte(`"baseUrl"`)) {
		vars.Foreign = []string{"OPENAI_API_KEY"}
	}
	return vars
}

func (cli) Login(env []string, workDir string) agentcli.Login {
	dir := userFolder(env)
	l := agentcli.Login{
		Files:    []string{filepath.Join(dir, ".env"), filepath.Join(workDir, ".qwen", ".env")},
		Settings: map[string][]string{filepath.Join(dir, "settings.json"): {`"selectedType"`}},
	}
	method := agentcli.SelectedAuthType(filepath.Join(workDir, ".qwen", "settings.json"), filepath.Join(dir, "settings.json"))
	if method == "qwen-oauth" || method == "" && environ.Get(env, "QWEN_OAUTH") != "" {
		l.Ended = "is set to use Qwen OAuth, which ended on 15 April 2026"
	}
	// A key alone chooses no provider.
	if environ.Get(env, "OPENAI_BASE_URL") != "" && environ.Get(env, "OPENAI_MODEL")+environ.Get(env, "QWEN_MODEL") != "" {
		l.Variables = append(l.Variables, "OPENAI_API_KEY")
	}
	return l
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase { return agentcli.ToolAbilities(p) }

func (cli) NewParser() workers.Parser { return &parser{} }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	mode, allow, deny := accessOutsideSandbox(o.Permission)
	if o.Sandboxed {
		mode, allow, deny = "yolo", nil, deniedInSandbox(o.Permission)
	}
	launch, err := c.launch(o.Session, object{
		"tools":       object{"visible": []string{"web_fetch"}}, // unless denied
		"permissions": object{"allow": append(allow, "mcp__"+agentcli.ServerName), "deny": deny},
		// Qwen shows why it was given a 429 only when it gives up. With these settings that is after about six minutes
		// of retries. By default its waits alone would outlast a task's timeout, and hide a plan's usage limit.
		"model": object{"generationConfig": object{"maxRetries": 3, "retryInitialDelayMs": 1000, "retryMaxDelayMs": 4000}},
		// These cost a model call after the answer, and write to the user's memory.
		"memory": object{"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
	})
	if err != nil {
		return agentcli.Launch{}, err
	}
	launch.Args = slices.Concat(launch.Args, agentcli.Flag("--resume", o.Resume), o.Headless("--output-format=stream-json"), []string{"--approval-mode=" + mode})
	if dir := o.EditableOutput(); dir != "" { // in its rules, an absolute path begins with two slashes
		launch.Args = append(launch.Args, "--allowed-tools=edit(/"+dir+"/**)", "--allowed-tools=write_file(/"+dir+"/**)")
	}
	launch.Env = append(launch.Env, "QWEN_CODE_NO_RELAUNCH=true", "QWEN_CODE_SUPPRESS_YOLO_WARNING=1")
	if !o.Interactive {
		launch.Env = append(launch.Env, workers.Override(o.Env, "OPENAI_LOG", "info")...) // for parser
	}
	if o.Sandboxed {
		launch.Env = append(launch.Env, sandboxEnv...)
	}
	return launch, nil
}

// accessOutsideSandbox returns the approval mode and the rules with which Qwen itself keeps to a permission.
func accessOutsideSandbox(p agentcli.Permission) (mode string, allow, deny []string) {
	mode, allow, deny = "default", p.ShellRules("run_shell_command"), slices.Clone(indirectTools)
	if len(allow) == 0 {
		deny = append(deny, "run_shell_command")
	}
	if p.UsesNetwork() {
		allow = append(allow, "web_fetch", "web_search")
	} else {
		deny = append(deny, "web_fetch", "web_search")
	}
	switch {
	case p.Full():
		mode, deny = "yolo", []string{}
	case p.Edit():
		// The auto-edit mode would allow a write anywhere on the machine.
		allow = append(allow, "edit(./**)", "write_file(./**)", "notebook_edit(./**)")
		// Settings and hooks written there would run commands for the next worker.
		deny = append(deny, "edit(./.qwen/**)", "edit(./.git/**)")
	default:
		deny = append(deny, "edit", "write_file", "notebook_edit")
	}
	return mode, allow, deny
}

// Master leaves the brief to the MCP instructions, which keeps it off the command line.
func (c cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	companion := companion{agentcli.NewActivityTracker(), agentcli.NewHookSocket(o)}
	launch, err := c.launch(o.Session, object{"permissions": object{"allow": []string{"mcp__" + agentcli.ServerName}}, "hooks": companion.hooks()})
	if err != nil {
		return agentcli.Launch{}, err
	}
	launch.Args = append(launch.Args, o.Args...)
	launch.Companion = companion
	launch.Finish, err = companion.Listen()
	return launch, err
}

// launch hands Qwen its settings as the system's. Unlike --mcp-config, those expand variables.
func (cli) launch(s agentcli.Session, ours object) (agentcli.Launch, error) {
	file := filepath.Join(s.Dir, "qwen-settings.json")
	launch := agentcli.Launch{Args: agentcli.Flag("--model", s.Model), Env: workers.Override(s.Env, settingsVariable, file)}
	if s.MCPURL != "" {
		ours["mcpServers"] = object{agentcli.ServerName: object{
			"httpUrl": s.MCPURL, "headers": object{"Authorization": agentcli.Bearer},
			"trust": true, "alwaysLoadTools": true, "timeout": agentcli.CallTimeout.Milliseconds(),
		}}
		// Otherwise a quick first prompt goes out before the tools and their instructions are in.
		launch.Env = append(launch.Env, workers.Override(s.Env, "QWEN_CODE_LEGACY_MCP_BLOCKING", "1")...)
	}
	settings, err := agentcli.ReadSettings(systemSettingsFile(s.Env))
	if err != nil {
		return agentcli.Launch{}, err
	}
	merge(settings, ours)
	if s.BaseURL != "" {
		base, err := s.OpenAIBase()
		if err != nil {
			return agentcli.Launch{}, err
		}
		// A provider of the same model in the user's settings would outrank the flags.
		settings["modelProviders"], settings["fastModel"] = object{"openai": []any{}}, ""
		launch.Args = append(launch.Args, "--auth-type=openai", "--openai-base-url="+base)
		launch.Env = append(launch.Env, "OPENAI_API_KEY="+s.BaseURLKey())
	}
	return launch, agentcli.WriteJSON(file, settings)
}

// systemSettingsFile holds the administrator's settings.
func systemSettingsFile(env []string) string {
	path := "/etc/qwen-code/settings.json"
	if runtime.GOOS == "darwin" {
		path = "/Library/Application Support/QwenCode/settings.json"
	}
	return cmp.Or(environ.Get(workers.UndoOverrides(env), settingsVariable), path)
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
