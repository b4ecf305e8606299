//go:build e2e

package dashboard_test

import (
	"testing"
	"time"

	"oyakata/internal/api"
	"oyakata/internal/testkit/browser"
	"oyakata/internal/testkit/product"
)

func TestWhatTheHubSaysFollowsThePagesLanguage(t *testing.T) {
	p, page := open(t, "")
	p.Sh("git init -q; echo first > a; git add -A; git commit -qm first")
	p.Expect(p.Shell("exit 3"), api.NeedsReview, "")
	p.Shell("true", "--after", "1")
	p.Expect(p.Shell("echo theirs > a", "--workspace", "worktree"), api.Done, "")
	p.Write("a", "mine\n")
	page.See(".group-queued", "waiting for task 1 (needs_review)")
	page.Click("日本語")
	page.See(".group-queued", "タスク 1 (要確認) を待っています")
	page.See(".group-attention", "職人が失敗しました（終了ステータス 3）")
	page.See(".filters", "状態: すべて")
	page.See(".filters", "職人: すべて")
	base := p.Status().URL
	page.Open(base + "/tasks/3")
	page.Click("承認して取り込む")
	page.See(".task-head [role=alert]", "タスク 3 は取り込まれず")
	page.Click("監査")
	page.See(".audit", "1 回目: エラー")
	page.See(".audit", "オペレーター")
	page.Click("親方")
	page.See(".lines", "タスク 1 は「要確認」です")
	page.Click("掲示板")
	page.Click("ファイルの変更も表示")
	page.See("main", "変更: a")
	page.Click("English")
	page.See("main", "modified: a")
}

func TestLogsAreInThePagesTimeZone(t *testing.T) {
	t.Parallel()
	p := product.New(t, "").With("TZ=America/New_York")
	p.Expect(p.Shell("exit 1"), api.NeedsReview, "")
	page := browser.New(t)
	page.SetTimeZone("Asia/Kathmandu")
	page.Open(p.Run("dashboard"))
	page.Click("Master")
	page.See(".lines", "task 1 is needs_review")
	shown, err := time.Parse("15:04:05 ", browser.Eval[string](page, `document.querySelector(".line .stamp").textContent`))
	ended := p.Task("1").FinishedAt.In(time.FixedZone("", (5*60+45)*60))
	const day = 24 * 60 * 60
	secondsOf := func(t time.Time) int { return t.Hour()*3600 + t.Minute()*60 + t.Second() }
	if late := (secondsOf(shown) - secondsOf(ended) + day) % day; err != nil || late > 600 {
		t.Errorf("the log says %s, and the task ended at %s: %v", shown, ended, err)
	}
}
