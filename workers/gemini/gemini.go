// Package gemini is all that is known about Gemini CLI, as a worker and as a master.
package gemini

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/environ"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/workers"
	"oyakata/workers/agentcli"
)

// Driver returns the driver of the kind gemini.
func Driver() workers.Driver { return agentcli.NewDriver(cli{}) }

// cli implements agentcli.CLI.
type cli struct{}

// object is a JSON object.
type object = map[string]any

func (cli) Info() agentcli.Info {
	return agentcli.Info{
		Kind: "gemini", MasterName: "gemini-cli", Title: "Gemini CLI", Program: "gemini",
		Install: "npm install -g @google/gemini-cli",
		SignIn:  phrase.SignInToGemini.With(),
		Tested:  "0.72.0", Node: 20,
		PricedAliases: []string{"", "auto", "auto-gemini-3", "auto-gemini-2.5", "pro", "flash", "flash-lite"},
	}
}

func (cli) Variables(env []string) workers.Variables {
	return workers.Variables{
		Keys:         []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "GEMINI_CLI_CUSTOM_HEADERS"},
		Markers:      []string{"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_IDE_*"},
		SettingsFile: filepath.Join(userFolder(env), "settings.json"),
		Home:         "GEMINI_CLI_HOME",
	}
}

func (cli) Abilities(p agentcli.Permission) phrase.Phrase { return agentcli.ToolAbilities(p) }

func (cli) NewParser() workers.Parser { return &parser{} }

func (c cli) Worker(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	prepare := c.launchOutsideSandbox
	if o.Sandboxed {
		prepare = launchInSandbox
	}
	launch, err := prepare(o)
	if err != nil {
		return agentcli.Launch{}, err
	}
	// As an admin policy the limits outrank all of the user's rules. Gemini ignores that flag on a
	// machine with a central policy; there they still apply, at the top of the user's tier.
	launch.Args = slices.Concat(launch.Args, agentcli.Flag("--admin-policy", policyFile(o.Session)), agentcli.Flag("--resume", o.Resume),
		o.Headless("--output-format=stream-json"), []string{"--skip-trust"}, agentcli.Flag("--include-directories", o.EditableOutput()))
	// On SIGTERM during a request, Gemini removes the whole turn from the saved conversation, which for
	// a worker is all of its work. It saves each message at once, so SIGKILL loses nothing.
	launch.StopWithKill = true
	// The launcher process costs a second, and would be killed in Gemini's place.
	launch.Env = append(launch.Env, "GEMINI_CLI_NO_RELAUNCH=true")
	_, err = os.Stat(filepath.Join(userFolder(o.Env), "oauth_creds.json"))
	launch.SavedLogin = err == nil
	launch.Transcripts = workers.Transcripts{Root: userFolder(o.Env), Below: "tmp"}
	return launch, nil
}

// launchOutsideSandbox prepares a worker that Gemini itself keeps to its access.
func (c cli) launchOutsideSandbox(o agentcli.WorkerOptions) (agentcli.Launch, error) {
	if o.FreshHome { // only with this kind of login does Gemini use a BaseURL
		settings := object{"security": object{"auth": object{"selectedType": keySignIn}}}
		if err := agentcli.WriteJSON(filepath.Join(environ.Get(o.Env, "HOME"), ".gemini", "settings.json"), settings); err != nil {
			return agentcli.Launch{}, err
		}
	}
	launch, err := c.launchInOverlay(o.Session, "", limitRules(o.Permission))
	if err != nil {
		return agentcli.Launch{}, err
	}
	mode := "default" // from plan, a headless run may switch itself to yolo
	switch {
	case o.Full():
		mode = "yolo"
	case o.Edit():
		mode = "auto_edit"
	}
	launch.Args = append(launch.Args, "--approval-mode="+mode)
	// A worker that is confined to its output folder must not be able to write in the user's home.
	if !o.Isolated || o.Output == "" {
		launch.Logins = newOverlayHome(o.Session).savedFiles(loginFiles)
	}
	return launch, nil
}

func (c cli) Master(o agentcli.MasterOptions) (agentcli.Launch, error) {
	// The brief goes into a context file, since a quick first prompt misses MCP instructions.
	o.MCPURL = agentcli.WithoutBrief(o.MCPURL)
	launch, err := c.launchInOverlay(o.Session, escapeImports(o.Brief), "")
	if err != nil {
		return agentcli.Launch{}, err
	}
	launch.Args = append(launch.Args, o.Args...)
	home := newOverlayHome(o.Session)
	companion := companion{agentcli.NewActivityTracker(), agentcli.NewHookSocket(o)}
	if err := agentcli.WriteJSON(filepath.Join(home.extension(), "hooks", "hooks.json"), object{"hooks": companion.hooks()}); err != nil {
		return agentcli.Launch{}, err
	}
	stopListening, err := companion.Listen()
	if err != nil {
		return agentcli.Launch{}, err
	}
	handBack := home.watch()
	launch.Companion = companion
	launch.Finish = func() error { return errors.Join(stopListening(), handBack()) }
	return launch, nil
}

var codeOrImport = text.Regexp("(?s)```.*?```|`[^`]*`|(?:^|\\s)@")

// escapeImports keeps Gemini from taking an @word outside code for a file to import.
func escapeImports(markdown string) string {
	return codeOrImport().ReplaceAllStringFunc(markdown, func(match string) string {
		if space, ok := strings.CutSuffix(match, "@"); ok {
			return space + `\@`
		}
		return match
	})
}

// launchInOverlay connects Gemini through an extension, the only way that needs no edit to the user's settings.
func (cli) launchInOverlay(s agentcli.Session, brief, limits string) (agentcli.Launch, error) {
	user := userFolder(s.Env)
	// Any other kind of login ignores the address and goes to Google.
	if settings, _ := os.ReadFile(filepath.Join(user, "settings.json")); s.BaseURL != "" && !bytes.Contains(settings, []byte(`"`+keySignIn+`"`)) {
		return agentcli.Launch{}, phrase.Errorf("base_url works with Gemini CLI only when it signs in by API key; choose that in its /auth, or use qwen or codex")
	}
	home := newOverlayHome(s)
	if err := home.build(); err != nil {
		return agentcli.Launch{}, phrase.Errorf("link Gemini CLI's settings into %s: %w", home.overlay, err)
	}
	manifest := object{"name": agentcli.ServerName, "version": "1.0.0", "contextFileName": "GEMINI.md"}
	if s.MCPURL != "" {
		manifest["mcpServers"] = object{agentcli.ServerName: hubServer(s)}
	}
	if err := errors.Join(
		agentcli.WriteJSON(filepath.Join(home.extension(), "gemini-extension.json"), manifest),
		agentcli.WriteFile(filepath.Join(home.extension(), "GEMINI.md"), brief),
	); err != nil {
		return agentcli.Launch{}, err
	}
	launch, err := baseLaunch(s, limits)
	launch.Env = append(launch.Env, workers.Override(s.Env, "GEMINI_CLI_HOME", home.overlay)...)
	if name := "GEMINI_CLI_TRUSTED_FOLDERS_PATH"; environ.Get(workers.UndoOverrides(s.Env), name) == "" {
		launch.Env = append(launch.Env, workers.Override(s.Env, name, filepath.Join(user, "trustedFolders.json"))...)
	}
	return launch, err
}

// hubServer is the hub's entry among the MCP servers.
func hubServer(s agentcli.Session) object {
	return object{"httpUrl": s.MCPURL, "headers": object{"Authorization": agentcli.Bearer}, "timeout": agentcli.CallTimeout.Milliseconds()}
}

// baseLaunch is what every launch has: the model, its server, and a policy of these limits that approves the hub's tools.
func baseLaunch(s agentcli.Session, limits string) (agentcli.Launch, error) {
	policy := limits + policyRule("allow", 999, `mcpName = `+agentcli.QuoteTOML(agentcli.ServerName), `toolName = "*"`)
	if err := agentcli.WriteFile(policyFile(s), policy); err != nil {
		return agentcli.Launch{}, err
	}
	// --policy replaces the user's policy folder, so that is named too.
	userPolicies := filepath.Join(userFolder(s.Env), "policies")
	launch := agentcli.Launch{
		Args: slices.Concat(agentcli.Flag("--policy", policyFile(s)), agentcli.Flag("--policy", userPolicies), agentcli.Flag("--model", s.Model)),
	}
	if s.BaseURL != "" {
		root, err := s.ServerRoot()
		if err != nil {
			return agentcli.Launch{}, err
		}
		launch.Env = append(launch.Env, "GEMINI_API_KEY="+s.BaseURLKey(), "GOOGLE_API_KEY=")
		launch.Env = append(launch.Env, workers.Override(s.Env, "GOOGLE_GEMINI_BASE_URL", strings.TrimSuffix(root, "/v1beta"))...)
	}
	return launch, nil
}

func policyFile(s agentcli.Session) string { return filepath.Join(s.Dir, "gemini-policy.toml") }

// limitRules denies by rule all that a permission withholds. The approval mode alone would yield
// to the user's allow rules, and to the model's own use of plan mode.
func limitRules(p agentcli.Permission) string {
	if p.Full() {
		return ""
	}
	policy := denyRule("enter_plan_mode") + denyRule("exit_plan_mode") + denyRule("run_shell_command")
	for _, tool := range []string{"write_file", "replace"} {
		if p.Edit() {
			// Settings and hooks written there would run commands for the next worker.
			policy += denyRule(tool, "argsPattern = "+agentcli.QuoteTOML(`"file_path":"(|[^"]*/)\.(gemini|git)/`))
		} else {
			policy += denyRule(tool)
		}
	}
	if !p.UsesNetwork() {
		policy += denyRule("web_fetch") + denyRule("google_web_search")
	}
	for _, command := range p.Commands() {
		policy += policyRule("allow", 999, `toolName = "run_shell_command"`, "commandPrefix = "+agentcli.QuoteTOML(command))
	}
	return policy
}

func denyRule(tool string, conditions ...string) string {
	return policyRule("deny", 998, append(conditions, "toolName = "+agentcli.QuoteTOML(tool))...)
}

func policyRule(decision string, priority int, conditions ...string) string {
	return fmt.Sprintf("[[rule]]\n%s\ndecision = %q\npriority = %d\n\n", strings.Join(conditions, "\n"), decision, priority)
}
