package menu

import (
	"fmt"

	"oyakata/internal/api"
)

// Words are what the terminal says to the operator, in one language. Lists of keys are
// "key words|key words", and fit in 80 columns.
type Words struct {
	LeaveOrStop, LeftRunning, Stopped string

	unfinished, since, attention                                     string
	states                                                           map[api.State]string
	toAccept, forYou, worker, state, elapsed, task                   string
	empty, connecting, nothing, working, sent, kept                  string
	taskKeys, generalKeys, interrupt, passOn                         string
	readerKeys, editorKeys, masterLog, log, diff                     string
	answer, correct, instruct, followUp                              string
	retry, retried, accept, accepted, cancel                         string
	toRelease, withheld, release, releaseKeys, released, notWithheld string
	dashboard                                                        string
	cancelled, stopAll, quit, quitWithWork, yesOrNo                  string
}

// Unfinished says how many tasks are.
func (w *Words) Unfinished(n int) string { return fmt.Sprintf(w.unfinished, n) }

// Since tells an operator who is the master what they come back to.
func (w *Words) Since(unfinished, unread int) string { return fmt.Sprintf(w.since, unfinished, unread) }

// Attention is the text of a desktop notification.
func (w *Words) Attention(n int) string { return fmt.Sprintf(w.attention, n) }

// stateOf names a task's state, or what it awaits from the operator.
func (w *Words) stateOf(t api.Task) string {
	switch {
	case t.State == api.Done && t.Unmerged:
		return w.toAccept
	case t.ToRelease:
		return w.toRelease
	}
	return w.states[t.State]
}

// WordsIn returns the words of ja, or else of English.
func WordsIn(language string) *Words {
	if language == "ja" {
		return &japanese
	}
	return &english
}

var english = Words{
	LeaveOrStop: "Leave them running (l or Enter), or stop them (s)?",
	LeftRunning: "They go on. `oyakata tasks` shows them, and the next master is told of them.",
	Stopped:     "Everything is stopped.",
	unfinished:  "Unfinished tasks: %d.",
	since:       "Unfinished tasks: %d. Unread notices: %d. `oyakata tasks` shows them.",
	attention:   "%d waiting for attention",
	states: map[api.State]string{
		api.Waiting: "question", api.NeedsReview: "needs review", api.Running: "running", api.Queued: "queued", api.Done: "done", api.Cancelled: "cancelled",
	},
	toAccept: "to accept", forYou: "[yours to decide]", worker: "WORKER", state: "STATE", elapsed: "TIME", task: "TASK",
	empty:      "No tasks yet. Ask the master to delegate, or run `oyakata delegate`.",
	connecting: "Waiting for the hub… Stopping everything works without it.",
	nothing:    "Nothing to show.", working: "Working…", sent: "Sent.",
	kept:        "Your text is kept: r brings it back.",
	taskKeys:    "↑↓ select|Enter log|d diff|r reply|i instruct|t retry|a accept|c cancel",
	generalKeys: "Esc back|o release|m master's log|w dashboard|s stop everything|q quit",
	interrupt:   "Ctrl+C again passes the interrupt to the master",
	passOn:      "%s again passes that key to the master",
	readerKeys:  "↑↓ scroll|PgUp/PgDn page|Home/End ends|Esc back",
	editorKeys:  "Enter send|Esc discard",
	masterLog:   "The master's log", log: "Log of task %d", diff: "Changes of task %d",
	answer:   "Answer task %d:",
	correct:  "Correct task %d (it is interrupted, then resumes):",
	instruct: "Instruct task %d (it must read this before it is done):",
	followUp: "Continue task %d:",
	retry:    "Run task %d again from the start?", retried: "Task %d runs again.",
	accept: "Accept task %d?", accepted: "Task %d is accepted.",
	cancel: "Cancel task %d?", cancelled: "Task %d is stopped.",
	toRelease: "to release", withheld: "[withheld: %s]",
	release: "Let cloud models read this result of task %d, and its files?", releaseKeys: "y release|↑↓ scroll|PgUp/PgDn page|Esc keep it withheld",
	released: "Task %d is released.", notWithheld: "Task %d has no withheld result.",
	dashboard:    "Open this link in a browser. It works once, within five minutes:",
	stopAll:      "Stop every running and queued task?",
	quit:         "Quit the master?",
	quitWithWork: "Quit, and leave them running (l), or stop them (s)? Any other key goes back.",
	yesOrNo:      "y: yes; any other key: no",
}

var japanese = Words{
	LeaveOrStop: "このまま続けますか（l または Enter）、それとも止めますか（s）？",
	LeftRunning: "作業は続きます。`oyakata tasks` で確認でき、次の親方にも伝わります。",
	Stopped:     "すべて停止しました。",
	unfinished:  "未完了のタスクが %d 件あります。",
	since:       "未完了のタスクが %d 件、未読の通知が %d 件あります。`oyakata tasks` で確認できます。",
	attention:   "確認待ちが %d 件あります",
	states: map[api.State]string{
		api.Waiting: "質問あり", api.NeedsReview: "要確認", api.Running: "実行中", api.Queued: "待機中", api.Done: "完了", api.Cancelled: "中止",
	},
	toAccept: "取り込み待ち", forYou: "[あなたの判断待ち]", worker: "職人", state: "状態", elapsed: "経過", task: "タスク",
	empty:      "タスクはまだありません。親方に頼むか、`oyakata delegate` を実行してください。",
	connecting: "ハブの応答を待っています… 全停止はハブがなくても使えます。",
	nothing:    "表示する内容はありません。", working: "処理中…", sent: "送信しました。",
	kept:        "入力した文は残してあります。r で呼び戻せます。",
	taskKeys:    "↑↓ 選択|Enter ログ|d 差分|r 返信|i 指示|t 再実行|a 承認|c 中止",
	generalKeys: "Esc 戻る|o 開示|m 親方のログ|w ダッシュボード|s 全停止|q 終了",
	interrupt:   "Ctrl+C をもう一度押すと、親方に割り込みます",
	passOn:      "%s をもう一度押すと、そのキーを親方に送ります",
	readerKeys:  "↑↓ スクロール|PgUp/PgDn ページ|Home/End 先頭・末尾|Esc 戻る",
	editorKeys:  "Enter 送信|Esc 取り消し",
	masterLog:   "親方のログ", log: "タスク %d のログ", diff: "タスク %d の変更",
	answer:   "タスク %d への回答:",
	correct:  "タスク %d への訂正（中断してから再開します）:",
	instruct: "タスク %d への指示（読むまで完了になりません）:",
	followUp: "タスク %d への追加の依頼:",
	retry:    "タスク %d を最初からやり直しますか？", retried: "タスク %d を再実行します。",
	accept: "タスク %d を承認しますか？", accepted: "タスク %d を承認しました。",
	cancel: "タスク %d を中止しますか？", cancelled: "タスク %d を中止しました。",
	toRelease: "開示待ち", withheld: "[非開示: %s]",
	release: "タスク %d のこの結果とファイルを、クラウドのモデルに開示しますか？", releaseKeys: "y 開示する|↑↓ スクロール|PgUp/PgDn ページ|Esc 開示しない",
	released: "タスク %d を開示しました。", notWithheld: "タスク %d に非開示の結果はありません。",
	dashboard:    "このリンクをブラウザーで開いてください（5 分以内に 1 回だけ使えます）:",
	stopAll:      "実行中と待機中のタスクをすべて止めますか？",
	quit:         "親方を終了しますか？",
	quitWithWork: "続けたまま終了するなら l、止めて終了するなら s。ほかのキーで戻ります。",
	yesOrNo:      "y: はい / ほかのキー: いいえ",
}
