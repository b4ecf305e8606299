package agentcli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
)

type gemini struct{}

func (gemini) Info() Info {
	return Info{
		Kind: "gemini", MasterName: "gemini-cli", Title: "Gemini CLI", Program: "gemini",
		Install: "npm install -g @google/gemini-cli",
		SignIn: "Set GEMINI_API_KEY, or set up Vertex AI, or set GOOGLE_CLOUD_PROJECT for a Code Assist Standard or Enterprise licence; " +
			"then run `gemini` and choose that method in /auth.",
		Tested: "0.72.0", Node: 20,
	}
}

func (gemini) variables(env environment) variables {
	return variables{
		keys:     []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN", "GEMINI_CLI_CUSTOM_HEADERS"},
		marks:    []string{"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_IDE_*"},
		settings: []string{filepath.Join(geminiFolder(env), "settings.json")},
		home:     "GEMINI_CLI_HOME",
	}
}

func (gemini) Abilities(p Permission) string { return toolAbilities(p) }

func (gemini) NewParser() Parser { return &geminiParser{} }

func (g gemini) Worker(o WorkerOptions) (Launch, error) {
	policy := filepath.Join(o.Dir, "gemini-policy.toml")
	launch, err := g.launch(o.Session, "", policy, geminiLimits(o.Permission))
	if err != nil {
		return Launch{}, err
	}
	mode := "default" // from plan, a headless run may switch itself to yolo
	switch {
	case o.full():
		mode = "yolo"
	case o.edit():
		mode = "auto_edit"
	}
	// As an admin policy the limits outrank all of the user's rules. Gemini ignores that flag on a
	// machine with a central policy; there they still apply, at the top of the user's tier.
	launch.Args = slices.Concat(launch.Args, flag("--admin-policy", policy), flag("--resume", o.Resume),
		[]string{"--output-format=stream-json", "--skip-trust", "--approval-mode=" + mode}, flag("--include-directories", o.output()))
	// A worker that is jailed to its output folder must not be able to write in the user's home.
	if !o.Jailed || o.Output == "" {
		launch.Logins = newGeminiHome(o.Session).logins()
	}
	// On SIGTERM during a request, Gemini removes the whole turn from the saved conversation, which for
	// a worker is all of its work. It saves each message at once, so SIGKILL loses nothing.
	launch.StopWithKill = true
	// The launcher process costs a second, and would be killed in Gemini's place.
	launch.Env = append(launch.Env, "GEMINI_CLI_NO_RELAUNCH=true")
	return launch, nil
}

func (g gemini) Master(o MasterOptions) (Launch, error) {
	// The brief goes into a context file, since a quick first prompt misses MCP instructions.
	o.MCPURL = withoutBrief(o.MCPURL)
	launch, err := g.launch(o.Session, escapeImports(o.Brief), filepath.Join(o.Dir, "gemini-policy.toml"), "")
	if err != nil {
		return Launch{}, err
	}
	launch.Args = append(launch.Args, o.Args...)
	home, companion := newGeminiHome(o.Session), geminiCompanion{newTracker(), newHookLine(o)}
	if err := writeJSON(filepath.Join(home.extension(), "hooks", "hooks.json"), object{"hooks": companion.hooks()}); err != nil {
		return Launch{}, err
	}
	hangUp, err := companion.listen()
	if err != nil {
		return Launch{}, err
	}
	handBack := home.watch()
	launch.Companion, launch.Finish = companion, func() error { return errors.Join(hangUp(), handBack()) }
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

// launch connects Gemini through an extension, the only way that needs no edit to its settings.
func (gemini) launch(s Session, brief, policy, limits string) (Launch, error) {
	home := newGeminiHome(s)
	if err := home.build(); err != nil {
		return Launch{}, fmt.Errorf("link Gemini CLI's settings into %s: %w", home.overlay, err)
	}
	manifest := object{"name": serverName, "version": "1.0.0", "contextFileName": "GEMINI.md"}
	if s.MCPURL != "" {
		manifest["mcpServers"] = object{serverName: object{
			"httpUrl": s.MCPURL, "headers": object{"Authorization": bearer}, "timeout": callTimeout.Milliseconds(),
		}}
	}
	if err := errors.Join(
		writeJSON(filepath.Join(home.extension(), "gemini-extension.json"), manifest),
		writeFile(filepath.Join(home.extension(), "GEMINI.md"), brief),
		writeFile(policy, limits+geminiRule("allow", 999, `mcpName = `+quote(serverName), `toolName = "*"`)),
	); err != nil {
		return Launch{}, err
	}

	user := geminiFolder(s.env())
	launch := Launch{
		// --policy replaces the user's policy folder, so that is named too.
		Args: slices.Concat(flag("--policy", policy), flag("--policy", filepath.Join(user, "policies")), flag("--model", s.Model)),
		Env:  s.env().override("GEMINI_CLI_HOME", home.overlay),
	}
	if name := "GEMINI_CLI_TRUSTED_FOLDERS_PATH"; s.env().restored().get(name) == "" {
		launch.Env = append(launch.Env, s.env().override(name, filepath.Join(user, "trustedFolders.json"))...)
	}
	if s.BaseURL != "" {
		root, err := s.serverRoot()
		if err != nil {
			return Launch{}, err
		}
		// Any other kind of login ignores the address and goes to Google.
		if settings, _ := os.ReadFile(filepath.Join(user, "settings.json")); !bytes.Contains(settings, []byte(`"gemini-api-key"`)) {
			return Launch{}, errors.New("base_url works with Gemini CLI only when it signs in by API key; choose that in its /auth, or use qwen or codex")
		}
		launch.Env = append(launch.Env, "GEMINI_API_KEY="+s.baseURLKey(), "GOOGLE_API_KEY=")
		launch.Env = append(launch.Env, s.env().override("GOOGLE_GEMINI_BASE_URL", strings.TrimSuffix(root, "/v1beta"))...)
	}
	return launch, nil
}

// geminiLimits denies by rule all that a permission withholds. The approval mode alone would yield
// to the user's allow rules, and to the model's own use of plan mode.
func geminiLimits(p Permission) string {
	if p.full() {
		return ""
	}
	deny := func(tool string, conditions ...string) string {
		return geminiRule("deny", 998, append(conditions, "toolName = "+quote(tool))...)
	}
	policy := deny("enter_plan_mode") + deny("exit_plan_mode") + deny("run_shell_command")
	for _, tool := range []string{"write_file", "replace"} {
		if p.edit() {
			// Settings and hooks written there would run commands for the next worker.
			policy += deny(tool, "argsPattern = "+quote(`"file_path":"(|[^"]*/)\.(gemini|git)/`))
		} else {
			policy += deny(tool)
		}
	}
	if !p.network() {
		policy += deny("web_fetch") + deny("google_web_search")
	}
	for _, command := range p.commands() {
		policy += geminiRule("allow", 999, `toolName = "run_shell_command"`, "commandPrefix = "+quote(command))
	}
	return policy
}

func geminiRule(decision string, priority int, conditions ...string) string {
	return fmt.Sprintf("[[rule]]\n%s\ndecision = %q\npriority = %d\n\n", strings.Join(conditions, "\n"), decision, priority)
}
