package phrase

// Why a task failed, where that is not how a run ended.
var (
	CheckFailed       = define("check_failed", "check %s failed%s", "チェック %s が失敗しました%s")
	InCheck           = define("in_check", "check %s: %s", "チェック %s: %s")
	SetupFailed       = define("setup_failed", "the setup failed%s", "セットアップが失敗しました%s")
	InSetup           = define("in_setup", "the setup: %s", "セットアップ: %s")
	PreparingTimedOut = define("preparing_timed_out",
		"its workspace was still being prepared after %s: give the task a longer timeout, or list large folders in .gitignore",
		"%s 経ってもワークスペースの準備が終わりませんでした。制限時間を延ばすか、大きなフォルダーを .gitignore に加えてください")
	RunStalled = define("run_stalled",
		"stalled: for %s it printed nothing, used no CPU and heard nothing from its model",
		"停滞: %s の間、出力も CPU の使用もモデルからの応答もありませんでした")
	AfterTries = define("after_tries", "after %s tries: %s", "%s 回試しました: %s")
	NotStarted = define("not_started", "it could not be started: %s", "開始できませんでした: %s")
	Abandoned  = define("abandoned", "the hub could not see it through, and stopped it: %s", "ハブが最後まで見届けられないため、停止しました: %s")
	NotSaved   = define("not_saved", "its work could not be saved, and is still in %s: %s", "作業を保存できませんでした。ファイルは %s に残っています: %s")

	WorkerChanged = define("worker_changed",
		"worker %s was changed in AGENT.yaml as the task was starting: retry it",
		"タスクの開始中に AGENT.yaml の職人 %s が変更されました。再実行してください")
	LocalityChanged = define("locality_changed",
		"worker %s stopped being %s as the task was starting: retry it",
		"タスクの開始中に職人 %s が %s ではなくなりました。再実行してください")
	DependencyCancelled = define("dependency_cancelled",
		"it depends on task %s, which was cancelled",
		"依存先のタスク %s が中止されました")
	DependencyRejected = define("dependency_rejected",
		"it depends on task %s, which was rejected",
		"依存先のタスク %s が却下されました")
	RivalAccepted = define("rival_accepted", "task %s was accepted instead", "代わりにタスク %s が取り込まれました")
	AfterFixes    = define("after_fixes", "rounds of mending used: %s. Still, %s", "手直しを %s 回行いましたが、%s")
	OnMergedFiles = define("on_merged_files",
		"the project has changed since its check, and on the merged files %s",
		"チェックの後にプロジェクトが変更され、マージ後のファイルでは %s")
	ReviewRejects = define("review_rejects",
		"the review by %s (task %s) rejects it:\n%s",
		"%s のレビュー (タスク %s) で却下されました:\n%s")
	ReviewUnreadable = define("review_unreadable",
		"the review by %s (task %s) gives no clear verdict, which is no approval:\n%s",
		"%s のレビュー (タスク %s) に明確な判定がないため、承認とは見なしません:\n%s")
	ReviewFailed = define("review_failed",
		"the review by %s did not finish, so nothing is approved: %s",
		"%s のレビューが完了しなかったため、承認されていません: %s")
	ReviewNeedsCopy = define("review_needs_copy",
		"it could not be reviewed, since its data allows no private copy",
		"データの区分により専用コピーを作れないため、レビューできませんでした")
	DependenciesConflict = define("dependencies_conflict",
		"the changes of the tasks that it depends on conflict, with each other or with the project, in %s: accept those tasks, resolve the conflict with a reply, then retry this one. If you have merged their branch, delegate this again without them",
		"依存先のタスクの変更が、互いに、またはプロジェクトと %s で競合しています。依存先を取り込み、返信で競合を解消してから、このタスクを再実行してください。依存先のブランチをマージ済みなら、依存なしで依頼し直してください")
	Unanswered = define("unanswered",
		"it ended before its question was answered; reply to go on. It asked: %s",
		"質問への回答を待たずに終了しました。続けるには返信してください。質問: %s")
	ScriptDidNotRead = define("script_did_not_read",
		"the script finished without reading an instruction or an answer:\n%s",
		"スクリプトが指示または回答を読まずに終了しました:\n%s")
	BoardRestored = define("board_restored",
		"lost: the board was restored from a backup that is older than attempt %s, whose output is in %s. It was not run again",
		"消失: 掲示板が %s 回目の実行より前のバックアップから復元されました。その出力は %s にあります。再実行はしていません")
	EndedLate = define("ended_late",
		"attempt %s, which was taken for lost, has since ended on node %s (%s)",
		"消失とされていた %s 回目の実行が、その後ノード %s で終了しました (%s)")
	SeeAttempts = define("see_attempts",
		"%s: the dashboard has it, under the task's attempts",
		"%s。内容はダッシュボードの、このタスクの実行履歴にあります")
)

// Why a task is held.
var (
	WaitingForTasks = define("waiting_for_tasks", "waiting for %s", "%s を待っています")
	TaskInState     = define("task_in_state", "task %s (%s)", "タスク %s (%s)")
	TaskNotAccepted = define("task_not_accepted",
		"task %s (done, but not yet accepted into the shared workspace)",
		"タスク %s (完了済みですが、共有ワークスペースへの取り込みがまだです)")
	TaskInRace     = define("task_in_race", "task %s (done; accept one task of its race)", "タスク %s (完了済みです。競作のタスクを 1 つ取り込んでください)")
	WaitingForSlot = define("waiting_for_slot", "waiting for a slot", "空きを待っています")
	WorkerIsFull   = define("worker_is_full", "waiting for a slot: %s runs %s at a time", "空きを待っています: %s の同時実行数は %s です")
	NodeIsFull     = define("node_is_full", "waiting for a slot: node %s runs %s at a time", "空きを待っています: ノード %s の同時実行数は %s です")
	HubIsFull      = define("hub_is_full", "waiting for a slot: %s tasks run at a time", "空きを待っています: 同時に実行できるタスクは %s 件です")
	WaitingForNode = define("waiting_for_node",
		"waiting for node %s, which is not connected: run `oyakata node join` there",
		"ノード %s の接続を待っています。そのマシンで `oyakata node join` を実行してください")
	TokenBudgetSpent = define("token_budget_spent",
		"today's token budget is used up (%s of %s): it starts after midnight, or when the operator raises limits.daily_budget_tokens and reloads",
		"本日のトークン予算を使い切りました (%s / %s)。日付が変わるか、limits.daily_budget_tokens を増やして reload すると開始します")
	DollarBudgetSpent = define("dollar_budget_spent",
		"today's dollar budget is used up ($%s of $%s): it starts after midnight, or when the operator raises limits.daily_budget_usd and reloads",
		"本日の金額の予算を使い切りました ($%s / $%s)。日付が変わるか、limits.daily_budget_usd を増やして reload すると開始します")
	HeldForLimit   = define("held_for_limit", "%s is at its usage limit: it resumes at %s", "%s は利用上限に達しています。%s に再開します")
	HeldForCredits = define("held_for_credits",
		"%s is out of credits: add some, then run `oyakata reload`. It is next tried at %s",
		"%s のクレジットがなくなりました。追加してから `oyakata reload` を実行してください。次の試行は %s です")
	HeldForLogin = define("held_for_login",
		"the login of %s has expired: sign in again, then run `oyakata reload`. It is next tried at %s",
		"%s のログインの有効期限が切れました。サインインし直してから `oyakata reload` を実行してください。次の試行は %s です")
	WaitingForProbe = define("waiting_for_probe", "waiting for task %s to show that %s works again", "タスク %s で %s の復旧を確認しています")
	RetryAt         = define("retry_at", "automatic retry %s of %s at %s", "自動再試行 %[1]s/%[2]s 回目を %[3]s に行います")
	OpenTicket      = define("open_ticket", "the master's own step: accept closes it", "親方自身の作業です。accept で完了します")
	ReviewHeld      = define("review_held", "its review, task %s, is held: %s", "レビュー (タスク %s) が止まっています: %s")
	ReviewerAsks    = define("reviewer_asks",
		"its reviewer has a question, which `oyakata reply %s ANSWER` answers: %s",
		"レビュー担当から質問があります (`oyakata reply %s 回答` で答えます): %s")
	ResultWithheld = define("result_withheld",
		"its result is withheld, as %s data: the operator can read it, and let it out with `oyakata release %s`",
		"結果は %s のデータとして非開示です。オペレーターは内容を確認し、`oyakata release %s` で開示できます")
	QuestionWithheld = define("question_withheld",
		"its question is withheld, and has gone to the operator",
		"質問は非開示のため、オペレーターに回されました")
)
