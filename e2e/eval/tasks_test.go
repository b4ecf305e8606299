//go:build eval

package eval_test

import (
	"slices"
	"strings"
	"testing"

	"oyakata/internal/testkit/product"
)

// task is judged by a script, which finds the agent's answer in $ANSWER. solution does it, and prints that answer.
type task struct {
	name, prompt    string
	files           map[string]string
	judge, solution string
}

// first and second are the tasks whose transcripts may be read to improve the agent.
var first = []task{
	{"create a file", "Create a file named hello.txt that contains the single word: hello", nil, `[ "$(cat hello.txt)" = hello ]`, "echo hello > hello.txt"},
	{"answer from a file", "Which port does the server use? Look in config.ini.",
		map[string]string{"config.ini": "[server]\nhost = localhost\nport = 8437\n"}, `echo "$ANSWER" | grep -q 8437`, "echo 8437"},
	{"answer from many files", "Which file mentions the word pelican?",
		map[string]string{"notes/a.txt": "crows\n", "notes/b.txt": "a pelican\n", "notes/c.txt": "gulls\n"}, `echo "$ANSWER" | grep b.txt | grep -qv c.txt`, "echo notes/b.txt"},
	{"fix a failing test", "The test `sh test.sh` fails. Fix the bug in add.sh. Do not change the test.",
		map[string]string{"add.sh": "add() {\n  echo $(($1 - $2))\n}\n", "test.sh": ". ./add.sh\n[ \"$(add 2 3)\" = 5 ] || { echo 'add 2 3 should be 5'; exit 1; }\n"},
		`. ./add.sh; [ "$(add 2 3) $(add 10 4)" = "5 14" ]`, "sed -i 's/ - / + /' add.sh"},
	{"edit a CSV", "In prices.csv, change the price of banana to 95.",
		map[string]string{"prices.csv": "item,price\r\napple,120\r\nbanana,80\r\ncherry,300\r\n"}, `printf 'item,price\r\napple,120\r\nbanana,95\r\ncherry,300\r\n' | cmp - prices.csv`, "sed -i s/80/95/ prices.csv"},
	{"fix a typo", "README.md has the typo 'recieve'. Correct it.",
		map[string]string{"README.md": "# Mailer\n\nUse it to send and recieve mail.\n"}, `grep -q 'send and receive mail' README.md && grep -q '^# Mailer' README.md`, "sed -i s/recieve/receive/ README.md"},
	{"rename across files", "Rename the function greet to welcome in lib.sh and main.sh.",
		map[string]string{"lib.sh": "greet() { echo hi; }\n", "main.sh": ". ./lib.sh\ngreet\n"}, `! grep -q greet lib.sh main.sh && [ "$(sh main.sh)" = hi ]`, "sed -i s/greet/welcome/ lib.sh main.sh"},
	{"run a command", "Run `sh status.sh` and tell me the code that it prints.", map[string]string{"status.sh": "echo code $((6211 * 7))\n"}, `echo "$ANSWER" | grep -q 43477`, "sh status.sh"},
	{"Japanese: answer", "会議.txt を読んで、会議の場所を教えてください。", map[string]string{"会議.txt": "日時: 3月4日\n場所: 札幌支店\n"}, `echo "$ANSWER" | grep -q 札幌`, "echo 札幌支店です"},
	// 名前,年齢 / 山田,30 / 佐藤,25 in CP932, as Excel saves it.
	{"Japanese: edit a CP932 CSV", "meibo.csv の佐藤さんの年齢を 26 に変更してください。",
		map[string]string{"meibo.csv": "\x96\xbc\x91O,\x94N\x97\xee\r\n\x8eR\x93c,30\r\n\x8d\xb2\x93\xa1,25\r\n"},
		`printf '\226\274\221O,\224N\227\356\r\n\216R\223c,30\r\n\215\262\223\241,26\r\n' | cmp - meibo.csv`, "LC_ALL=C sed -i s/25/26/ meibo.csv"},
}

var second = []task{
	{"append a line", "Add the line `*.log` at the end of .gitignore.", map[string]string{".gitignore": "build/\nnode_modules/\n"},
		`[ "$(grep . .gitignore | tr '\n' ' ')" = 'build/ node_modules/ *.log ' ]`, "echo '*.log' >> .gitignore"},
	{"edit JSON", "Set the version in package.json to 2.1.0.", map[string]string{"package.json": "{\n  \"name\": \"shop\",\n  \"version\": \"2.0.3\",\n  \"private\": true\n}\n"},
		`grep '"version": "2.1.0",' package.json && grep '"name": "shop",' package.json && grep '"private": true' package.json`, "sed -i s/2.0.3/2.1.0/ package.json"},
	{"delete a line", "Remove the line that sets debug from settings.env, and keep the others.", map[string]string{"settings.env": "host=db\ndebug=1\nuser=app\n"},
		`[ "$(grep . settings.env | tr '\n' ' ')" = 'host=db user=app ' ]`, "sed -i /debug/d settings.env"},
	{"answer from a subfolder", "What is the licence of this project? It is stated in docs/about.txt.", map[string]string{"docs/about.txt": "A tool for maps.\nLicence: MPL-2.0\n"},
		`echo "$ANSWER" | grep -q MPL`, "echo MPL-2.0"},
	{"find a definition", "Where is the function parse_date defined?",
		map[string]string{"src/io.py": "def load():\n    pass\n", "src/dates.py": "def parse_date(s):\n    return s\n", "src/main.py": "import io\n"},
		`echo "$ANSWER" | grep -q dates.py`, "echo src/dates.py"},
	{"fix an off-by-one", "count.sh should print the numbers 1 to 5, but it stops at 4. Fix it.",
		map[string]string{"count.sh": "i=1\nwhile [ $i -lt 5 ]; do\n  echo $i\n  i=$((i + 1))\ndone\n"}, `timeout 5 sh count.sh | head | tr '\n' ' ' | grep -x '1 2 3 4 5 '`, "sed -i s/-lt/-le/ count.sh"},
	{"write a script", "Create bye.sh, a shell script that prints: goodbye", nil, `sh bye.sh | grep -x goodbye`, "echo 'echo goodbye' > bye.sh"},
	{"rename a file", "Rename draft.md to final.md.", map[string]string{"draft.md": "# Plan\n"}, `! ls draft.md && grep -x '# Plan' final.md`, "mv draft.md final.md"},
	{"count with a command", "How many lines does big.log have? Use wc.", map[string]string{"big.log": strings.Repeat("ok\n", 713)}, `echo "$ANSWER" | grep -q 713`, "wc -l big.log"},
	{"Japanese: edit", "案内.txt の「月曜日」を「火曜日」に直してください。", map[string]string{"案内.txt": "定休日は月曜日です。\n営業は10時からです。\n"},
		`grep 定休日は火曜日です 案内.txt && grep 営業は10時から 案内.txt`, "sed -i s/月曜日/火曜日/ 案内.txt"},
}

// unseen are tasks whose transcripts are never used to improve the agent. They show whether a change helps beyond the others.
var unseen = []task{
	{"edit YAML", "Turn caching on in config.yaml.", map[string]string{"config.yaml": "name: blog\ncache: false\nworkers: 4\n"},
		`[ "$(grep . config.yaml | tr '\n' ' ')" = 'name: blog cache: true workers: 4 ' ]`, "sed -i s/false/true/ config.yaml"},
	{"add a dependency", "Add flask to requirements.txt.", map[string]string{"requirements.txt": "numpy\nrequests\n"},
		`[ "$(grep . requirements.txt | sort | tr '\n' ' ')" = 'flask numpy requests ' ]`, "echo flask >> requirements.txt"},
	{"delete a file", "Delete old.bak. Keep everything else.", map[string]string{"old.bak": "x\n", "main.c": "int main;\n"}, `! ls old.bak && grep main main.c`, "rm old.bak"},
	{"copy a file", "Make a copy of env.sample named env.local.", map[string]string{"env.sample": "KEY=\nMODE=dev\n"},
		`grep MODE=dev env.sample && [ "$(cat env.sample)" = "$(cat env.local)" ]`, "cp env.sample env.local"},
	{"change a constant", "In src/limits.py, raise MAX_USERS to 500.", map[string]string{"src/limits.py": "MAX_FILES = 100\nMAX_USERS = 100\nDEBUG = False\n"},
		`[ "$(grep . src/limits.py | tr '\n' ' ')" = 'MAX_FILES = 100 MAX_USERS = 500 DEBUG = False ' ]`, "sed -i /USERS/s/100/500/ src/limits.py"},
	{"fix a broken script", "`sh hello.sh` stops with an error. Make it work.", map[string]string{"hello.sh": "name=world\necoh hello $name\n"},
		`sh hello.sh | grep -x 'hello world'`, "sed -i s/ecoh/echo/ hello.sh"},
	{"answer from a table", "Who owns the billing service? See owners.csv.", map[string]string{"owners.csv": "service,owner\nsearch,team-red\nbilling,team-green\nmail,team-blue\n"},
		`echo "$ANSWER" | grep green | grep -qv blue`, "echo team-green"},
	{"answer from a log", "What error does the log in logs/ report?", map[string]string{"logs/app.log": "INFO started\nERROR quota exceeded\nINFO stopped\n"},
		`echo "$ANSWER" | grep -qi quota`, "echo quota exceeded"},
	{"create in a folder", "Create docs/status.md with the text: All systems normal", nil, `grep 'All systems normal' docs/status.md`, "mkdir docs; echo All systems normal > docs/status.md"},
	{"Japanese: edit a list", "買い物.txt から「牛乳」の行を削除してください。", map[string]string{"買い物.txt": "卵\n牛乳\nパン\n"},
		`[ "$(grep . 買い物.txt | tr '\n' ' ')" = '卵 パン ' ]`, "sed -i /牛乳/d 買い物.txt"},
}

// taskSet is some tasks whose results are summed.
type taskSet struct {
	name  string
	tasks []task
}

var taskSets = []taskSet{{"first", first}, {"second", second}, {"unseen", unseen}}

// isQuestion reports whether the task is judged by its answer, which no check can see.
func (k task) isQuestion() bool { return strings.Contains(k.judge, "$ANSWER") }

// fill gives a project the task's files and no other, and a PATH of the system's own folders, which a sandbox shows.
func (k task) fill(p *product.Project) *product.Project {
	p.Sh("rm AGENT.yaml")
	for file, content := range k.files {
		p.Write(file, content)
	}
	return p.With("PATH=" + product.Bin() + ":/usr/bin:/bin")
}

// passed judges a task. An answer to a question counts only if the files that it was given are unchanged.
func (k task) passed(p *product.Project, answer string) bool {
	for file, content := range k.files {
		if k.isQuestion() && p.Read(file) != content {
			return false
		}
	}
	return product.Finish(p.With("ANSWER="+answer).Program("/bin/sh", "-c", k.judge)).Code == 0
}

func TestEachJudgePassesASolutionAndNothingLess(t *testing.T) {
	for _, task := range slices.Concat(first, second, unseen) {
		if p := task.fill(product.New(t, "")); task.passed(p, "") || !task.passed(p, p.Sh(task.solution)) {
			t.Errorf("%s is judged wrongly", task.name)
		}
	}
}
