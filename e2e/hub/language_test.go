package hub_test

import (
	"regexp"
	"strings"
	"testing"

	"oyakata/internal/api"
	model "oyakata/internal/testkit/modelserver"
	"oyakata/internal/testkit/product"
)

// englishProse matches three lower-case words in a row. It is not applied to what is quoted: a command, or the
// answer of the test's model server.
var (
	englishProse = regexp.MustCompile(`\b[a-z]{2,} [a-z]{2,} [a-z]{2,}\b`)
	quotedCode   = regexp.MustCompile("`[^`]*`|oyakata [ -~]*|404 page not found")
)

// inJapanese runs a command, and requires some words, and no English sentence, in all that it prints.
func inJapanese(p *product.Project, command string, words ...string) {
	p.T.Helper()
	outcome := p.Try(strings.Fields(command)...)
	printed := outcome.Out + "\n" + outcome.Err
	product.Contains(p.T, printed, words...)
	if prose := englishProse.FindString(quotedCode.ReplaceAllString(printed, "")); prose != "" {
		p.T.Errorf("%s says %q:\n%s", command, prose, printed)
	}
}

func TestTheHubAndTheCommandsSpeakTheUsersLanguage(t *testing.T) {
	t.Parallel()
	english := product.New(t, "checks: {test: 'false'}\nsecurity_policy: {isolation: off, data_classification: [{type: secret, allowed_workers: [gemma]}]}")
	p := english.With("LANG=ja_JP.UTF-8")
	p.Sh("git init -q; echo first > a; git add -A; git commit -qm first")
	p.Expect(p.Shell("exit 3"), api.NeedsReview, "")
	p.Shell("true", "--after", "1")
	p.Expect(p.Shell("echo theirs > a", "--workspace", "worktree", "--title", "x"), api.Done, "")
	p.Expect(p.Shell("echo b > b", "--workspace", "worktree", "--check", "test"), api.NeedsReview, "")
	p.Write("a", "mine\n")
	p.Write("plan.yaml", "steps: [{nme: a}]")

	inJapanese(p, "tasks", "状態", "要確認/エラー", "タスク 1 (要確認) を待っています", "完了（取り込み待ち）")
	inJapanese(p, "result 1", "職人が失敗しました（終了ステータス 3）")
	inJapanese(p, "accept 3", "タスク 3 は取り込まれず", "a で競合しています")
	inJapanese(p, "accept 2", "「待機中」で、取り込める作業がありません")
	inJapanese(p, "delegate -w shel true", "shell の間違いではありませんか")
	inJapanese(p, "delegate -w shell --class secret true", "区分 secret のデータは職人 shell に渡せません")
	inJapanese(p, "audit", "1 回目: エラー", "職人 shell に渡せません")
	inJapanese(p, "audit --verify", "改ざんはありません")
	inJapanese(p, "report", "対応が必要（3 件）", "前回の取り込みでは何も変更していません")
	inJapanese(p, "log master", "タスク 1 は「要確認」です")
	inJapanese(p, "status", "要確認 2 件")
	inJapanese(p, "projects", "失敗 2 件")
	inJapanese(p, "run plan.yaml", "plan.yaml:1", "name の間違いではありませんか")
	inJapanese(p, "run missing.yaml", "ファイルまたはフォルダーがありません")
	inJapanese(p, "--help", "使い方:", "仕事を任せる:", "タスクを新しい順に一覧表示する")
	inJapanese(p, "wait --help", "オプション:", "待つのをやめる")
	inJapanese(p, "taks", "tasks の間違いではありませんか")
	inJapanese(p, "undo", "引数 1 個が必要")
	inJapanese(p, "wait --timeout soon", "--timeout の値として使えません")
	inJapanese(p, "gc", "0 バイト")
	inJapanese(p, "doctor", "正常  職人 shell", "サンドボックス", "隔離は無効です")
	inJapanese(p, "gc --help", "(既定値: 720h0m0s)")
	inJapanese(p, "hermes run --help", "使い方:", "このヘルプ")
	inJapanese(p, "hermes verify", "引数 1 個が必要")

	// The same hub and the same rows, for another reader, a program and a model.
	product.Contains(t, english.Run("tasks"), "waiting for task 1 (needs_review)")
	product.Contains(t, p.Task("2").Held, "waiting for task 1 (needs_review)")
	product.Contains(t, p.Run("audit", "--csv"), "attempt 1: error")
	p.With("OYAKATA_TOKEN="+p.Run("token", "--role", "master")).Fails(1, "task 2 is queued, and has no work to accept", "accept", "2")
	p.MCP(api.Master).Fails("task 2 is queued", "accept", product.Args{"task_id": 2})
}

func TestTheProjectsLanguageOutranksTheLocaleEvenForItsOwnMistakes(t *testing.T) {
	t.Parallel()
	p := product.New(t, "language: ja")
	inJapanese(p, "tasks", "タスクはありません")
	p.Write("AGENT.yaml", "language: ja\nlimits: {timeout: soon}")
	inJapanese(p, "reload", `AGENT.yaml:2: limits.timeout: "soon" は時間ではありません`)
	p.Write("AGENT.yaml", "language: ja\nsetup: make")
	inJapanese(p, "reload", "setup: 追加 make")
	p.Write("AGENT.yaml", "language: en")
	product.Contains(t, p.With("LANG=ja_JP.UTF-8").Run("reload"), "Reloaded")
}

func TestABuiltInAgentsFailureIsKeptInBothLanguages(t *testing.T) {
	t.Parallel()
	server := model.New(t)
	p := product.New(t, "workers: {gemma: {model: absent, base_url: '"+server.URL+"'}}")
	p.Expect(p.Run("delegate", "-w", "gemma", "hello"), api.NeedsReview, `has no model "absent"`)
	product.Contains(t, p.With("LANG=ja_JP.UTF-8").Try("result", "1").Err, `モデル "absent" はありません`)
}

func TestAReviewsTitleFollowsItsReader(t *testing.T) {
	p := cleanRepository(t, agents)
	p.Write("../author", "echo good > answer")
	p.Write("../critic", approves)
	p.Expect(p.Run("delegate", "-w", "author", "--review", "critic", "回答"), api.Done, "")
	inJapanese(p.With("LANG=ja_JP.UTF-8"), "tasks", "タスク 1 のレビュー: 回答")
	equal(t, p.Task("2").Title, "Review of task 1: 回答")
}
