package phrase

// What the master's terminal says outside the menu.
var (
	TerminalLeaveOrStop = define("terminal_leave_or_stop", "Leave them running (l or Enter), or stop them (s)?", "このまま続けますか（l または Enter）、それとも止めますか（s）？")
	TerminalLeftRunning = define("terminal_left_running", "They go on. `oyakata tasks` shows them, and the next master is told of them.", "作業は続きます。`oyakata tasks` で確認でき、次の親方にも伝わります。")
	TerminalStopped     = define("terminal_stopped", "Everything is stopped.", "すべて停止しました。")
	TerminalUnfinished  = define("terminal_unfinished", "Unfinished tasks: %s.", "未完了のタスクが %s 件あります。")
	TerminalBacklog     = define("terminal_backlog", "Unfinished tasks: %s. Unread notices: %s. `oyakata tasks` shows them.", "未完了のタスクが %s 件、未読の通知が %s 件あります。`oyakata tasks` で確認できます。")
	TerminalAttention   = define("terminal_attention", "%s waiting for attention", "確認待ちが %s 件あります")
)

// The menu's names for the state of a task.
var (
	MenuWaiting     = define("menu_waiting", "question", "質問あり")
	MenuNeedsReview = define("menu_needs_review", "needs review", "要確認")
	MenuRunning     = define("menu_running", "running", "実行中")
	MenuQueued      = define("menu_queued", "queued", "待機中")
	MenuDone        = define("menu_done", "done", "完了")
	MenuCancelled   = define("menu_cancelled", "cancelled", "中止")
	MenuToAccept    = define("menu_to_accept", "to accept", "取り込み待ち")
	MenuToRelease   = define("menu_to_release", "to release", "開示待ち")
	MenuWithheld    = define("menu_withheld", "[withheld: %s]", "[非開示: %s]")
	MenuEscalated   = define("menu_escalated", "[yours to decide]", "[あなたの判断待ち]")
)

// The menu's headings and status line.
var (
	MenuWorkerColumn  = define("menu_worker_column", "WORKER", "職人")
	MenuStateColumn   = define("menu_state_column", "STATE", "状態")
	MenuTimeColumn    = define("menu_time_column", "TIME", "経過")
	MenuTaskColumn    = define("menu_task_column", "TASK", "タスク")
	MenuMasterLog     = define("menu_master_log", "The master's log", "親方のログ")
	MenuLog           = define("menu_log", "Log of task %s", "タスク %s のログ")
	MenuDiff          = define("menu_diff", "Changes of task %s", "タスク %s の変更")
	MenuNoTasks       = define("menu_no_tasks", "No tasks yet. Ask the master to delegate, or run `oyakata delegate`.", "タスクはまだありません。親方に頼むか、`oyakata delegate` を実行してください。")
	MenuConnecting    = define("menu_connecting", "Waiting for the hub… Stopping everything works without it.", "ハブの応答を待っています… 全停止はハブがなくても使えます。")
	MenuNothingToShow = define("menu_nothing_to_show", "Nothing to show.", "表示する内容はありません。")
	MenuWorking       = define("menu_working", "Working…", "処理中…")
	MenuSent          = define("menu_sent", "Sent.", "送信しました。")
	MenuTextKept      = define("menu_text_kept", "Your text is kept: r brings it back.", "入力した文は残してあります。r で呼び戻せます。")
	MenuRetried       = define("menu_retried", "Task %s runs again.", "タスク %s を再実行します。")
	MenuAccepted      = define("menu_accepted", "Task %s is accepted.", "タスク %s を承認しました。")
	MenuRejected      = define("menu_rejected", "Task %s is rejected.", "タスク %s を却下しました。")
	MenuUndone        = define("menu_undone", "Task %s is undone.", "タスク %s の変更を元に戻しました。")
	MenuTaskStopped   = define("menu_task_stopped", "Task %s is stopped.", "タスク %s を中止しました。")
	MenuReleased      = define("menu_released", "Task %s is released.", "タスク %s を開示しました。")
	MenuNotWithheld   = define("menu_not_withheld", "Task %s has no withheld result.", "タスク %s に非開示の結果はありません。")
	MenuDashboardLink = define("menu_dashboard_link", "Open this link in a browser. It works once, within five minutes:", "このリンクをブラウザーで開いてください（5 分以内に 1 回だけ使えます）:")
)

// The menu's lists of keys. Each has the form "key words|key words", and must fit in 80 columns.
var (
	MenuTaskKeys     = define("menu_task_keys", "↑↓ select|Enter log|d diff|r reply|i instruct|t retry|c cancel", "↑↓ 選択|Enter ログ|d 差分|r 返信|i 指示|t 再実行|c 中止")
	MenuDecisionKeys = define("menu_decision_keys", "a accept|x reject|u undo|o release|p allow or deny", "a 承認|x 却下|u 元に戻す|o 開示|p 許可・拒否")
	MenuGeneralKeys  = define("menu_general_keys", "Esc back|m master's log|w dashboard|s stop everything|q quit", "Esc 戻る|m 親方のログ|w ダッシュボード|s 全停止|q 終了")
	MenuReaderKeys   = define("menu_reader_keys", "↑↓ scroll|PgUp/PgDn page|Home/End ends|Esc back", "↑↓ スクロール|PgUp/PgDn ページ|Home/End 先頭・末尾|Esc 戻る")
	MenuEditorKeys   = define("menu_editor_keys", "Enter send|Esc discard", "Enter 送信|Esc 取り消し")
	MenuReleaseKeys  = define("menu_release_keys", "y release|↑↓ scroll|PgUp/PgDn page|Esc keep it withheld", "y 開示する|↑↓ スクロール|PgUp/PgDn ページ|Esc 開示しない")
	MenuInterruptKey = define("menu_interrupt_key", "Ctrl+C again passes the interrupt to the master", "Ctrl+C をもう一度押すと、親方に割り込みます")
	MenuPassKey      = define("menu_pass_key", "%s again passes that key to the master", "%s をもう一度押すと、そのキーを親方に送ります")
)

// The menu's prompts and questions.
var (
	MenuAnswerPrompt   = define("menu_answer_prompt", "Answer task %s:", "タスク %s への回答:")
	MenuCorrectPrompt  = define("menu_correct_prompt", "Correct task %s (it is interrupted, then resumes):", "タスク %s への訂正（中断してから再開します）:")
	MenuInstructPrompt = define("menu_instruct_prompt", "Instruct task %s (it must read this before it is done):", "タスク %s への指示（読むまで完了になりません）:")
	MenuContinuePrompt = define("menu_continue_prompt", "Continue task %s:", "タスク %s への追加の依頼:")
	MenuAskRetry       = define("menu_ask_retry", "Run task %s again from the start?", "タスク %s を最初からやり直しますか？")
	MenuAskAccept      = define("menu_ask_accept", "Accept task %s?", "タスク %s を承認しますか？")
	MenuAskReject      = define("menu_ask_reject", "Reject task %s, and cancel the tasks that need its changes?", "タスク %s を却下し、その変更を必要とするタスクを中止しますか？")
	MenuAskUndo        = define("menu_ask_undo", "Take the changes of task %s out of your files?", "タスク %s の変更を、手元のファイルから取り除きますか？")
	MenuAskCancel      = define("menu_ask_cancel", "Cancel task %s?", "タスク %s を中止しますか？")
	MenuAskRelease     = define("menu_ask_release", "Let cloud models read this result of task %s, and its files?", "タスク %s のこの結果とファイルを、クラウドのモデルに開示しますか？")
	MenuAskStopAll     = define("menu_ask_stop_all", "Stop every running and queued task?", "実行中と待機中のタスクをすべて止めますか？")
	MenuAskQuit        = define("menu_ask_quit", "Quit the master?", "親方を終了しますか？")
	MenuAskLeaveOrStop = define("menu_ask_leave_or_stop", "Quit, and leave them running (l), or stop them (s)? Any other key goes back.", "続けたまま終了するなら l、止めて終了するなら s。ほかのキーで戻ります。")
	MenuYesOrNo        = define("menu_yes_or_no", "y: yes; any other key: no", "y: はい / ほかのキー: いいえ")
)

// TerminalShellGreeting is shown when the operator is the master. Its argument is the menu's key.
var TerminalShellGreeting = define("terminal_shell_greeting",
	`You are the master. Give a task: oyakata delegate -w shell --wait 'echo hello'
Follow the work: oyakata tasks, oyakata log ID, or %s for the menu.
To put an agent in charge, see oyakata doctor. To leave, type exit.
`,
	`あなたが親方です。まずは: oyakata delegate -w shell --wait 'echo こんにちは'
進み具合は oyakata tasks、oyakata log ID、または %s のメニューで見られます。
エージェントを親方にする手順は oyakata doctor に出ます。終了は exit です。
`)
