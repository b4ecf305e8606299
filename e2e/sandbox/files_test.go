//go:build e2e && linux

package sandbox_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"oyakata/internal/api"
	"oyakata/internal/testkit/product"
)

// dial is a command that succeeds if it can connect to a Unix socket. A leading @ makes that an abstract one.
func dial(path string) string {
	return `perl -MIO::Socket -e '($a = shift) =~ s/^@/\0/; exit !IO::Socket::UNIX->new($a)' '` + path + "'"
}

func TestSandboxHidesAllThatIsNotTheTasks(t *testing.T) {
	p, home := newProject(t, "sandbox: {read: [~/.local, ~/data]}\nworkers: {shell: {env: {GIVEN: '${OTHER_SETTING}'}}}")
	p.Sh(`cd; mkdir -p .ssh other-project .local/state/oyakata/other .cargo data; echo open > data/set
		echo CANARY | tee notes .ssh/id other-project/.env .local/state/oyakata/other/operator.token .cargo/credentials.toml .npmrc`)
	socket := filepath.Join(home, "data", "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	p = p.With("SETTING=CANARY", "OTHER_SETTING=given", "DATABASE_URL=postgres://app:CANARY-password@db")
	const look = `cat ~/notes ~/.ssh/id ~/other-project/.env ~/.local/state/oyakata/other/operator.token ~/.cargo/credentials.toml ~/.npmrc || true; env; cat /proc/*/environ || true`
	unconfined := p.Expect(p.Shell(look+"\n"+dial(socket)), api.Done, "postgres://app:[redacted]@db")
	if n := strings.Count(unconfined.Result, "CANARY\n"); n < 7 {
		t.Errorf("at full access, a task found only %d of the canaries", n)
	}
	for _, access := range []string{"read", "edit"} {
		succeeds(p, access, look+`
			grep open ~/data/set; test $GIVEN = given; fails `+dial(socket)+`
			fails cat '`+p.State+`/operator.token'; fails ls '`+p.State+`/tasks/1'; fails cat /etc/shadow
			oyakata post hello; bash -lc 'oyakata tasks'`)
	}
}

func TestSandboxKeepsOnlyWhatItsAccessAllows(t *testing.T) {
	p, _ := newProject(t, "sandbox: {read: [~/data], write: [~/results]}")
	p.Sh("mkdir -p ~/data ~/results ~/.npm/_cacache node_modules/a .vscode; touch node_modules/a/index.js .envrc")
	const write = `rm -rf node_modules; mkdir -p node_modules/b; echo > new; echo > ~/.bashrc; echo > ~/.npm/_cacache/entry; mktemp; git status
		for path in ~/data/new /usr/new /etc/new /new "$(dirname "$(command -v oyakata)")/new"; do fails touch "$path"; done` + "\n"
	const untouched = "test ! -e ~/.bashrc; test ! -e ~/.npm/_cacache/entry\n"
	succeeds(p, "read", write+"git add -A; git commit -qm discarded; fails touch ~/results/new")
	p.Sh(untouched + "test ! -e new; ls node_modules/a; test $(git rev-list --count HEAD) = 1")
	succeeds(p, "edit", write+"touch ~/results/new; fails touch .git/hooks/pre-commit; fails touch .vscode/tasks.json; fails touch .envrc; fails mv .git moved")
	p.Sh(untouched + "ls new node_modules/b ~/results/new")
}

func TestSandboxHoldsACheckToo(t *testing.T) {
	p, _ := newProject(t, "checks: {test: . ./written}")
	p.Sh("echo CANARY > ~/notes")
	id := p.Shell(`echo 'cat ~/notes' > written`, "--access", "edit", "--check", "test")
	if task := p.Expect(id, api.NeedsReview, "No such file"); task.Reason != api.ReasonValidation {
		t.Errorf("got %+v", task)
	}
}

func TestSandboxRunsTheUsersOwnTools(t *testing.T) {
	p, home := newProject(t, "")
	p.Sh(`cd; mkdir -p .local/bin tools/v1/bin tools/v1/lib; ln -s v1 tools/current; ln -s ~/tools/current/bin/greet .local/bin
		echo hello > tools/v1/lib/words; echo CANARY > tools/v1/notes
		printf '#!/bin/sh\ncat ~/tools/current/lib/words' > tools/v1/bin/greet; chmod +x tools/v1/bin/greet`)
	p = p.With("PATH=" + home + "/.local/bin:" + p.Sh("echo $PATH"))
	succeeds(p, "edit", "greet | grep hello; fails cat ~/tools/v1/notes; fails touch ~/.local/bin/new")
}

func TestSandboxShowsNothingForALinkInTheProject(t *testing.T) {
	p, _ := newProject(t, "")
	p.Sh("mkdir -p ~/private/bin bin; echo CANARY > ~/private/bin/key; chmod +x ~/private/bin/key; git init -q ~/private")
	p.Sh(`ln -s ~/private .claude; ln -s ~/private/bin/key bin/tool; rm -rf .git; echo "gitdir: $HOME/private/.git" > .git`)
	p = p.With("PATH=" + p.Dir + "/bin:" + p.Sh("echo $PATH"))
	succeeds(p, "edit", "fails ls ~/private")
	p.Write("AGENT.yaml", "sandbox: {read: [.claude]}")
	p.Run("reload")
	p.Expect(p.Shell("true", "--access", "edit"), api.NeedsReview, "which a worker could change")
}

func TestSandboxIsNeverPretended(t *testing.T) {
	p, home := newProject(t, "")
	product.Contains(t, p.Try("doctor").Out, "overlay: agents run in a sandbox")
	broken := filepath.Join(home, "broken")
	p.Write("../broken/bwrap", "#!/bin/sh\necho no namespaces; exit 1")
	without := p.With("PATH=" + broken + ":" + p.Sh("echo $PATH"))
	product.Contains(t, without.Try("doctor").Out, "none: agents keep to their own narrow tools", "no namespaces")
	o := without.Try("delegate", "-w", "shell", "--access", "edit", "--wait", "touch ran")
	product.Contains(t, o.Out+o.Err, "only a sandbox can hold worker shell to edit access")

	whole := product.In(t, t.TempDir(), p.Env, "")
	o = whole.With("HOME="+whole.Dir).Try("delegate", "-w", "shell", "--access", "edit", "--wait", "touch ran")
	product.Contains(t, o.Out+o.Err, "holds your home folder")
	for _, dir := range []string{p.Dir, whole.Dir} {
		if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
			t.Errorf("the task ran in %s", dir)
		}
	}
}

func TestSandboxKeepsClassifiedHistoryFromTheCloud(t *testing.T) {
	p, _ := newProject(t, `security_policy: {data_classification: [{type: personal, allowed_workers: [gemma], paths: ["data/people/**"]}]}`)
	p.Sh("mkdir -p data/people; echo CANARY > data/people/list; git add -A; git commit -qm add; git rm -qr --cached data; git commit -qm untrack")
	for _, access := range []string{"read", "edit", "full"} {
		succeeds(p, access, "fails grep -rs CAN.RY .; fails git log -p; fails cat .git/HEAD")
	}
	succeeds(p, "edit", "a=da; touch ${a}ta/other; fails mv ${a}ta moved")
	p.Write("AGENT.yaml", p.Read("AGENT.yaml")+"\nmaster_agent: {command: [cat]}")
	p.Run("reload")
	p.Fails(4, "git filter-repo", "start")
	product.Contains(t, p.Try("doctor").Out, "a task in place gets no repository", "data/people/list")
}

func TestSandboxHidesAClassifiedFileThatIsCommittedWhileTheHubRuns(t *testing.T) {
	p, _ := newProject(t, `security_policy: {data_classification: [{type: personal, allowed_workers: [gemma], paths: ["data/people/**"]}]}`)
	p.Sh("git add -A; git commit -q --allow-empty -m clean")
	succeeds(p, "full", "git log")
	p.Sh("mkdir -p data/people; echo CANARY > data/people/list; git add -A; git commit -qm add; git rm -qr --cached data; git commit -qm untrack")
	for _, access := range []string{"read", "edit", "full"} {
		succeeds(p, access, "fails git log -p; fails cat .git/HEAD")
	}
}

func TestSandboxInPlaceGuardsWhatRunsUnconfinedAndNamesWhatAppears(t *testing.T) {
	p, _ := newProject(t, "hooks: [{on: task.needs_review, run: sh ./scripts/notify}]")
	p.Sh("mkdir scripts .githooks; touch scripts/notify lefthook.yml; ln -s lefthook.yml .envrc")
	task := succeeds(p, "edit", `for path in scripts/notify .githooks/pre-commit lefthook.yml; do fails touch $path; done
		fails mv scripts moved; touch scripts/other; rm .envrc; mkdir .claude; touch .claude/settings.json .envrc`)
	product.Contains(t, task.Result, "can run commands outside the sandbox: .claude, .envrc.")
}

func TestSandboxShowsOnlyTheProgramsOfAnotherProjectOnThePath(t *testing.T) {
	p, home := newProject(t, "")
	p.Sh(`cd; mkdir -p other/bin other/lib .local/state/oyakata/other; echo CANARY | tee other/.env other/lib/source
		printf '{"project": "%s/other"}' "$(pwd -P)" > .local/state/oyakata/other/hub.json
		echo true | tee other/top other/bin/inner; chmod +x other/top other/bin/inner`)
	p = p.With("PATH=" + home + "/other:" + home + "/other/bin:" + p.Sh("echo $PATH"))
	succeeds(p, "edit", "top; inner; fails cat ~/other/.env; fails cat ~/other/lib/source")
}

func TestSandboxKnowsItsUserAndTheProjectsPython(t *testing.T) {
	p, _ := newProject(t, "")
	p.Sh(`mkdir -p .venv/bin venv/bin ~/built/bin ~/built/lib/python3.12 ~/private/bin ~/private/lib ~/.config/git
		echo 'cat ~/built/lib/python3.12/os.py' | tee ~/built/bin/python3 ~/private/bin/python3; chmod +x ~/*/bin/python3
		touch ~/built/lib/python3.12/os.py; echo CANARY > ~/private/lib/notes; echo '*.swp' > ~/.config/git/ignore
		ln -s ~/built/bin/python3 .venv/bin/python; ln -s ~/private/bin/python3 venv/bin/python`)
	succeeds(p, "edit", "whoami; .venv/bin/python; fails ls ~/private; git check-ignore a.swp")
}

func TestSandboxHidesTheCredentialsThatLieAmongTools(t *testing.T) {
	p, home := newProject(t, "")
	p.Sh(`cd; mkdir -p disk/bin disk/share/keyrings disk/share/gem/ruby .gem/gems .cargo; ln -s disk .local
		echo CANARY | tee .local/share/keyrings/login .local/share/gem/credentials .gem/credentials
		printf '[registry]\ntoken = "CANARY"' > .cargo/config.toml`)
	p = p.With("PATH="+home+"/.local/bin:"+p.Sh("echo $PATH"), "GEM_HOME="+home+"/.gem")
	succeeds(p, "edit", `cd; ls .local/bin .local/share/gem/ruby .gem/gems
		for path in disk/share/keyrings/login .local/share/gem/credentials .gem/credentials .cargo/config.toml; do fails cat $path; done`)
}
