package phrase

// Hermes: help of the command line.
var (
	HermesHelp = define("hermes_help", "Research a question on the web or in your documents with a local model, and write a report whose quotations are checked",
		"ローカルのモデルで Web や手元の文書を調査し、引用を照合したレポートを作成します")
	HermesExample       = define("hermes_example", `run "How do quantum error correction codes compare?"`, `run "量子計算におけるエラー訂正手法の比較"`)
	HermesHomeFlag      = define("hermes_home_flag", "keep everything in `DIR` instead of ~/.hermes", "~/.hermes の代わりに `DIR` を使う")
	HermesLanguageFlag  = define("hermes_language_flag", "the language of reports and messages: `ja|en`", "レポートとメッセージの言語: `ja|en`")
	HermesJSONFlag      = define("hermes_json_flag", "print JSON", "JSON で出力する")
	HermesInitHelp      = define("hermes_init_help", "Make the data folder and config.yaml", "データ用フォルダと config.yaml を作成します")
	HermesRunHelp       = define("hermes_run_help", "Research a prompt, run a task, or resume a run", "調査の実行、タスクの実行、中断した調査の再開を行います")
	HermesRunExample    = define("hermes_run_example", `run --prompt "What is new in HTTP/3?" --export report.md`, `run --prompt "HTTP/3 の特徴" --export report.md`)
	HermesRunPromptFlag = define("hermes_run_prompt_flag", "the `TEXT` to research; - reads standard input", "調べる内容 `TEXT` (- で標準入力)")
	HermesRunTaskIDFlag = define("hermes_run_task_id_flag", "run the task, or resume the run, with this `ID`", "この `ID` のタスクを実行、または調査を再開する")
	HermesRunExportFlag = define("hermes_run_export_flag", "copy the report to `PATH`; alone, the latest report", "レポートを `PATH` へコピーする (単独なら直近のレポート)")
	HermesSearchFlag    = define("hermes_search_flag", "the search `BACKEND`: duckduckgo, searxng, tavily, perplexity or brave; several with commas",
		"検索バックエンド `BACKEND`: duckduckgo, searxng, tavily, perplexity, brave (カンマ区切りで複数)")
	HermesSearchURLFlag     = define("hermes_search_url_flag", "the search server's `URL`", "検索サーバーの `URL`")
	HermesSourceFlag        = define("hermes_source_flag", "research the documents in this `DIR` or file, offline, instead of the web; may be repeated", "Web の代わりに、この `DIR` またはファイルの文書をオフラインで調べる (複数指定可)")
	HermesClearFlag         = define("hermes_clear_flag", "back up config.yaml and restore its defaults", "config.yaml をバックアップして初期状態に戻す")
	HermesAPIFlag           = define("hermes_api_flag", "the model server's `URL`", "モデルサーバーの `URL`")
	HermesModelFlag         = define("hermes_model_flag", "the model's `NAME`", "モデル名 `NAME`")
	HermesRetryFlag         = define("hermes_retry_flag", "try a failed model call `N` more times", "モデル呼び出しの再試行回数 `N`")
	HermesStrategyFlag      = define("hermes_strategy_flag", "how to research: `workflow|iterative`", "調査の進め方: `workflow|iterative`")
	HermesQueryFlag         = define("hermes_query_flag", "make `N` search queries in a round", "1 回に生成する検索クエリ数 `N`")
	HermesLoopsFlag         = define("hermes_loops_flag", "exactly `N` validation loops, or searches if iterative", "検証ループ (iterative では検索) をちょうど `N` 回行う")
	HermesMinValidationFlag = define("hermes_min_validation_flag", "at least `N` validation loops", "検証ループの最小回数 `N`")
	HermesMaxValidationFlag = define("hermes_max_validation_flag", "at most `N` validation loops", "検証ループの最大回数 `N`")
	HermesMinSearchFlag     = define("hermes_min_search_flag", "at least `N` sources for each query", "1 クエリあたりの最小情報源数 `N`")
	HermesMaxSearchFlag     = define("hermes_max_search_flag", "at most `N` sources for each query", "1 クエリあたりの最大情報源数 `N`")
	HermesTaskHelp          = define("hermes_task_help", "Schedule, list or delete tasks", "タスクの登録・一覧・削除を行います")
	HermesTaskExample       = define("hermes_task_example", `task --prompt "Metrics for generative models" --query 5`, `task --prompt "生成系モデルの評価指標" --query 5`)
	HermesTaskPromptFlag    = define("hermes_task_prompt_flag", "schedule `TEXT` to be researched; - reads standard input", "調べる内容 `TEXT` をタスクとして登録する (- で標準入力)")
	HermesTaskListFlag      = define("hermes_task_list_flag", "list the tasks (the default)", "タスクを一覧する (既定)")
	HermesTaskDeleteFlag    = define("hermes_task_delete_flag", "delete the task with this `ID`", "この `ID` のタスクを削除する")
	HermesHistoryHelp       = define("hermes_history_help", "List past runs; show, copy or delete a report", "履歴の一覧と、レポートの表示・コピー・削除を行います")
	HermesHistoryExportFlag = define("hermes_history_export_flag", "copy the report of this `ID` to the path that follows", "この `ID` のレポートを、続けて指定したパスへコピーする")
	HermesHistoryLimitFlag  = define("hermes_history_limit_flag", "list the last `N` runs, instead of cli.history_limit", "cli.history_limit の代わりに直近 `N` 件を表示する")
	HermesHistoryDeleteFlag = define("hermes_history_delete_flag", "delete the report, record and stored pages of this `ID`", "この `ID` のレポート、メタ情報、保存ページを削除する")
	HermesVerifyHelp        = define("hermes_verify_help", "Check a report's quotations against its stored pages, offline", "レポートの引用を、保存済みのページとオフラインで照合します")
	HermesLogHelp           = define("hermes_log_help", "Follow the log of the running research, or show the latest one's", "実行中の調査のログを追います (なければ直近の調査のログを表示)")
	HermesLogTaskIDFlag     = define("hermes_log_task_id_flag", "show the run with this `ID`", "この `ID` の調査のログを表示する")
	HermesNoFollowFlag      = define("hermes_no_follow_flag", "print what is there, and exit", "現在の内容を表示して終了する")
	HermesDebugHelp         = define("hermes_debug_help", "Follow the logs of every run, the debug log included", "詳細ログを含む全体のログを追います")
	HermesDebugAllFlag      = define("hermes_debug_all_flag", "every level (the default)", "すべてのレベル (既定)")
	HermesDebugInfoFlag     = define("hermes_debug_info_flag", "INFO and above", "INFO 以上")
	HermesDebugWarningFlag  = define("hermes_debug_warning_flag", "WARNING and above", "WARNING 以上")
	HermesDebugErrorFlag    = define("hermes_debug_error_flag", "ERROR only", "ERROR のみ")
	HermesDebugTaskIDFlag   = define("hermes_debug_task_id_flag", "only the run with this `ID`", "この `ID` の調査のみ")
	HermesDebugLinesFlag    = define("hermes_debug_lines_flag", "begin with the last `N` lines", "最初に直近 `N` 行を表示する")
)

// Hermes: what commands print.
var (
	HermesWarning         = define("hermes_warning", "warning: %s", "警告: %s")
	HermesSeeHelp         = define("hermes_see_help", "See `%s --help`.", "`%s --help` で使い方を確認できます。")
	HermesInitialized     = define("hermes_initialized", "Hermes is ready in %s\nSettings: %s\nNext: %s", "%s を初期化しました\n設定: %s\n次の手順: %s")
	HermesFirstRun        = define("hermes_first_run", `run "your question"`, `run "調べたいこと"`)
	HermesConfigReset     = define("hermes_config_reset", "%s has the default settings again", "%s を初期状態に戻しました")
	HermesBackupLine      = define("hermes_backup_line", "\nBackup: %s", "\nバックアップ: %s")
	HermesRunDone         = define("hermes_run_done", "Task ID: %s\nReport: %s\nSources: %s, quotations found: %s of %s", "タスク ID: %s\nレポート: %s\n情報源: %s 件、照合できた引用: %s / %s 件")
	HermesExportedLine    = define("hermes_exported_line", "\nExported: %s", "\nコピー先: %s")
	HermesExported        = define("hermes_exported", "Copied the report of %s to %s", "%s のレポートを %s へコピーしました")
	HermesRetryExport     = define("hermes_retry_export", "The report is safe. To copy it: %s", "レポートは保存されています。コピーするには: %s")
	HermesRunInterrupted  = define("hermes_run_interrupted", "%s was interrupted. To resume it: %s", "%s を中断しました。再開するには: %s")
	HermesRunFailed       = define("hermes_run_failed", "%s failed. To resume it: %s", "%s は失敗しました。再開するには: %s")
	HermesTaskScheduled   = define("hermes_task_scheduled", "Scheduled task %s\nTo run it: %s", "タスク %s を登録しました\n実行するには: %s")
	HermesTaskDeleted     = define("hermes_task_deleted", "Deleted task %s", "タスク %s を削除しました")
	HermesRunDeleted      = define("hermes_run_deleted", "Deleted %s from the history", "%s を履歴から削除しました")
	HermesOlderRuns       = define("hermes_older_runs", "Older runs not shown: %s (--limit N shows more)", "古い %s 件は省略しました (--limit N で表示件数を変更できます)")
	HermesVerified        = define("hermes_verified", "%s: %s of %s quotations found in the stored pages", "%s: 保存済みのページで照合できた引用は %s / %s 件です")
	HermesVerifyFailed    = define("hermes_verify_failed", "%s did not pass the check", "%s の照合で問題が見つかりました")
	HermesTaskNotRun      = define("hermes_task_not_run", "Task %s has no run to show", "タスク %s には表示できる実行履歴がありません")
	HermesNoRuns          = define("hermes_no_runs", "Nothing has been run yet", "実行履歴はまだありません")
	HermesLogEmpty        = define("hermes_log_empty", "The log has no lines for %s. For the debug log: %s", "%s のログはありません。詳細ログを見るには: %s")
	HermesExportFailed    = define("hermes_export_failed", "cannot export the report", "レポートをコピーできません")
	HermesNothingToExport = define("hermes_nothing_to_export", "there is no report to export yet", "コピーできるレポートがまだありません")
)

// Hermes: mistakes on the command line or in a task's options.
var (
	HermesFlagNeedsValue     = define("hermes_flag_needs_value", "--%s needs a value", "--%s には値が必要です")
	HermesFlagsConflict      = define("hermes_flags_conflict", "--%s and --%s cannot be used together", "--%s と --%s は同時に指定できません")
	HermesFlagNeedsPrompt    = define("hermes_flag_needs_prompt", "%s goes with --prompt", "%s は --prompt と一緒に指定してください")
	HermesUnexpectedArgument = define("hermes_unexpected_argument", `unexpected %q: use --prompt "the whole prompt in quotes", --list or --delete ID`,
		`%q は使えません。--prompt "引用符で囲んだプロンプト"、--list、--delete ID のいずれかを指定してください`)
	HermesDeleteTakesOneID    = define("hermes_delete_takes_one_id", "--delete takes one id", "--delete に指定できる ID は 1 つです")
	HermesTooManyLines        = define("hermes_too_many_lines", "--lines is at most %s", "--lines は %s 以下にしてください")
	HermesExportNeedsPath     = define("hermes_export_needs_path", "give an id and a path: `history --export ID PATH`", "ID とパスを指定してください: `history --export ID PATH`")
	HermesExportNeedsFile     = define("hermes_export_needs_file", "export to a file or a folder; `history ID` prints a report", "コピー先にはファイルかフォルダを指定してください。表示するには `history ID` を使います")
	HermesExportFolderMissing = define("hermes_export_folder_missing", "cannot export to %s: make the folder %s first", "%s へコピーできません。先にフォルダ %s を作成してください")
	HermesExportPathUnusable  = define("hermes_export_path_unusable", "cannot export to %s (%s): choose another path", "%s へコピーできません (%s)。別のパスを指定してください")
	HermesPromptMissing       = define("hermes_prompt_missing", "say what to research, as in `run --prompt \"your question\"`, or give --task-id ID",
		"`run --prompt \"調べたいこと\"` のように調べる内容を指定するか、--task-id ID を指定してください")
	HermesPromptUnquoted   = define("hermes_prompt_unquoted", "%q follows --prompt: put the whole prompt in quotes", "--prompt の後に %q があります。プロンプト全体を引用符で囲んでください")
	HermesPromptWithTaskID = define("hermes_prompt_with_task_id", "give a prompt or --task-id, not both", "プロンプトと --task-id は同時に指定できません")
	HermesPromptIsID       = define("hermes_prompt_is_id", "%[1]s is an id: use `run --task-id %[1]s`, or --prompt to research that text",
		"%[1]s は ID です。`run --task-id %[1]s` を使ってください (この文字列を調べるなら --prompt)")
	HermesPromptEmpty        = define("hermes_prompt_empty", "the prompt is empty: say what to research", "プロンプトが空です。調べる内容を指定してください")
	HermesPromptTooLong      = define("hermes_prompt_too_long", "the prompt is longer than %s KiB: shorten it", "プロンプトが %s KiB を超えています。短くしてください")
	HermesPromptNotUTF8      = define("hermes_prompt_not_utf8", "the prompt is not UTF-8 text: check the terminal's encoding", "プロンプトが UTF-8 のテキストではありません。端末の文字コードを確認してください")
	HermesBadStdin           = define("hermes_bad_stdin", "standard input: %s", "標準入力: %s")
	HermesUnknownOption      = define("hermes_unknown_option", "unknown option %s: %s", "不明なオプション %s: %s")
	HermesDuplicateOption    = define("hermes_duplicate_option", "%s and %s are the same option: keep one", "%s と %s は同じオプションです。どちらか一方にしてください")
	HermesBadModelName       = define("hermes_bad_model_name", "%s: give a model's name, such as gpt-oss:20b", "%s: gpt-oss:20b のようなモデル名を指定してください")
	HermesUnknownBackend     = define("hermes_unknown_backend", "unknown search back end %s: %s", "不明な検索バックエンド %s: %s")
	HermesBadChoice          = define("hermes_bad_choice", "%s: unknown value %s: use %s or %s", "%s: %s は使えません。%s か %s を指定してください")
	HermesBadNumber          = define("hermes_bad_number", "%s: %s is not a whole number from %s to %s", "%s: %s は使えません。%s から %s の整数を指定してください")
	HermesBadRange           = define("hermes_bad_range", "%s (%s) is more than %s (%s): change one", "%s (%s) が %s (%s) を超えています。どちらかを変更してください")
	HermesBadOption          = define("hermes_bad_option", "%s: %s", "%s: %s")
	HermesBadAddress         = define("hermes_bad_address", "write a full address, such as http://localhost:11434", "http://localhost:11434 のような完全な URL を指定してください")
	HermesAddressHasPassword = define("hermes_address_has_password", "remove the user name and password from the address: credentials belong in the environment or in .env",
		"URL からユーザー名とパスワードを除いてください。認証情報は環境変数か .env に書きます")
)

// Hermes: the home and its files.
var (
	HermesHomeNotFolder = define("hermes_home_not_folder", "%s is not a folder: choose another with --home DIR", "%s はフォルダではありません。--home DIR で別の場所を指定してください")
	HermesUserHomeUnset = define("hermes_user_home_unset", "%s is not set, so %s cannot be found: set it, or give a full path (--home DIR)",
		"%s が未設定のため %s の場所が分かりません。設定するか、完全なパスを指定してください (--home DIR)")
	HermesForeignConfig = define("hermes_foreign_config", "%s belongs to another program, so it is left alone: give Hermes a folder of its own with --home DIR",
		"%s は別のプログラムの設定ファイルなので変更しません。--home DIR で Hermes 専用のフォルダを指定してください")
	HermesConfigRegenerated = define("hermes_config_regenerated", "%s\n%s could not be parsed, so it now has the default settings; yours are kept in %s",
		"%s\n%s を解析できないため、初期設定で再生成しました。元の内容は %s にあります")
	HermesUnknownKey  = define("hermes_unknown_key", "%s:%s: unknown key %s is ignored: %s", "%s:%s: 不明なキー %s を無視します: %s")
	HermesCorrectFile = define("hermes_correct_file", "correct %s:\n%s", "%s を修正してください:\n%s")
)

// Hermes: tasks and runs that are missing or in the wrong state.
var (
	HermesBadID = define("hermes_bad_id", "%s is not an id: ids look like 2025-0001, and have only letters, digits, - and _",
		"%s は ID ではありません。ID は 2025-0001 のような形で、英数字と - と _ だけが使えます")
	HermesNoSuchTask = define("hermes_no_such_task", "there is no task %s: `task --list` lists the tasks, and `history` the runs",
		"タスク %s はありません。`task --list` でタスクを、`history` で履歴を一覧できます")
	HermesNoSuchRun      = define("hermes_no_such_run", "there is no run %s: `history` lists the runs, and `task --list` the tasks", "%s の実行履歴はありません。`history` で履歴を、`task --list` でタスクを一覧できます")
	HermesNoReportYet    = define("hermes_no_report_yet", "%s is still running, and has no report yet", "%s は実行中で、レポートはまだありません")
	HermesNoReport       = define("hermes_no_report", "%[1]s has no report (%[2]s: %[3]s): `run --task-id %[1]s` resumes it", "%[1]s にはレポートがありません (%[2]s: %[3]s)。`run --task-id %[1]s` で再開できます")
	HermesRunLocked      = define("hermes_run_locked", "%s is running: wait for it to end, or stop it first", "%s は実行中です。終了を待つか、先に停止してください")
	HermesAlreadyRunning = define("hermes_already_running", "%s is running: `%s` follows it", "%s は実行中です。`%s` でログを追えます")
	HermesAlreadyRun     = define("hermes_already_run", "%[1]s has been run already: `history --delete %[1]s` lets it start afresh", "%[1]s は実行済みです。`history --delete %[1]s` で履歴を消すと最初から実行できます")
	HermesRunFinished    = define("hermes_run_finished", "%[1]s is finished: `history %[1]s` shows its report, `history --export %[1]s PATH` copies it, and `run --prompt …` starts a new run",
		"%[1]s は完了しています。`history %[1]s` で表示、`history --export %[1]s PATH` でコピー、`run --prompt …` で新しく調査できます")
	HermesFinishedMeanwhile = define("hermes_finished_meanwhile", "%[1]s is finished: `history %[1]s` shows its report", "%[1]s は完了しています。`history %[1]s` でレポートを表示できます")
	HermesReportDeleted     = define("hermes_report_deleted", "%s is done, and its report has been deleted: to run it again, set status to scheduled in its file",
		"%s は完了済みで、レポートは削除されています。もう一度実行するには、タスクファイルの status を scheduled にしてください")
	HermesPromptChanged = define("hermes_prompt_changed", "the prompt of %[1]s has changed since it began: `history --delete %[1]s` discards its saved steps, so that you can start afresh",
		"%[1]s のプロンプトが開始時から変わっています。最初からやり直すには `history --delete %[1]s` で途中経過を削除してください")
	HermesStrategyChanged = define("hermes_strategy_changed", "the strategy and language of %[1]s (%[2]s, %[3]s) cannot change mid-run: `history --delete %[1]s` discards its saved steps, so that you can start afresh",
		"%[1]s の戦略と言語 (%[2]s, %[3]s) は途中で変更できません。最初からやり直すには `history --delete %[1]s` で途中経過を削除してください")
)

// Hermes: the progress of a run.
var (
	HermesResuming       = define("hermes_resuming", "Resuming (pages: %s, findings: %s)", "再開します（ページ %s 件、根拠 %s 件）")
	HermesAlsoAsked      = define("hermes_also_asked", "Also asked: %s", "追加の依頼: %s")
	HermesRetryingModel  = define("hermes_retrying_model", "Trying the model again (%s of %s): %s", "モデルに再試行します（%s/%s）: %s")
	HermesWritingQueries = define("hermes_writing_queries", "Writing search queries with %s", "%s で検索クエリを作成しています")
	HermesSearching      = define("hermes_searching", "Searching: %s", "検索しています: %s")
	HermesExtractingText = define("hermes_extracting_text", "Extracting text (pages: %s)", "%s ページから本文を取り出しています")
	HermesOpeningBrowser = define("hermes_opening_browser", "Opening in the browser: %s", "ブラウザーで開いています: %s")
	HermesReadingPages   = define("hermes_reading_pages", "Reading for: %s", "読んでいます: %s")
	HermesQuotesChecked  = define("hermes_quotes_checked", "Quotations found in the pages: %s of %s", "引用をページで確認しました（%s/%s）")
	HermesRoundDone      = define("hermes_round_done", "Research round %s is done. So far: searches %s, pages %s, findings %s.", "調査の %s 巡目が終わりました。これまでに検索 %s 回、ページ %s 件、根拠 %s 件です。")
	HermesWritingSummary = define("hermes_writing_summary", "Writing the summary (findings: %s)", "根拠 %s 件から概要を書いています")
	HermesValidating     = define("hermes_validating", "Validating the draft (%s of at most %s)", "下書きを検証しています（%s 回目、最大 %s 回）")
	HermesLookingForGap  = define("hermes_looking_for_gap", "Looking for a gap, for search %s of %s", "足りない点を探しています（検索 %s/%s）")
	HermesWritingReport  = define("hermes_writing_report", "Writing the report (findings: %s, sources: %s)", "レポートを作成しています（根拠 %s 件、出典 %s 件）")
)

// Hermes: local documents.
var (
	HermesSourceWithSearch = define("hermes_source_with_search", "a run on local documents searches no web: leave out --search and --search-url",
		"手元の文書を調べるときは Web を検索しません。--search と --search-url は指定しないでください")
	HermesSourcesChanged = define("hermes_sources_changed", "a run cannot change between the web and local documents: start a new one", "調査の途中で Web と手元の文書を切り替えることはできません。新しく調査してください")
	HermesSourceUnusable = define("hermes_source_unusable", "cannot read %s (%s): name a file or a folder of documents", "%s を読めません (%s)。文書のファイルかフォルダを指定してください")
	HermesSourceOutside  = define("hermes_source_outside", "%s is outside the project, or leads out of it: copy it in, or list its folder under sandbox.read in AGENT.yaml",
		"%s はプロジェクトの外にあるか、外を指しています。プロジェクト内にコピーするか、AGENT.yaml の sandbox.read にそのフォルダを追加してください")
	HermesTooManyFiles = define("hermes_too_many_files", "these folders hold more than %s files: name fewer, or the folders within them that have the documents",
		"フォルダ内のファイルが %s 個を超えています。数を減らすか、文書のある下位のフォルダを指定してください")
	HermesTooManyDocuments = define("hermes_too_many_documents", "a run reads at most %s documents, and %s in all: name fewer", "1 回の調査で読める文書は %s 件、合計 %s までです。対象を減らしてください")
	HermesTooMuchText      = define("hermes_too_much_text", "the documents have more than %s of text: name fewer", "文書の本文が合計 %s を超えています。対象を減らしてください")
	HermesNoDocuments      = define("hermes_no_documents", "no document could be read: name text, Markdown, HTML, PDF or docx files, or a folder of them%s",
		"読める文書がありません。テキスト、Markdown、HTML、PDF、docx のファイルか、それらのあるフォルダを指定してください%s")
	HermesNoRelevantDocuments = define("hermes_no_relevant_documents", "no sources, so no report: none of the documents read (%s) bears on the topic. Try the words that they use, or other documents",
		"情報源がないため、レポートは作成しません。読んだ %s 件の文書のどれもテーマに関係がありません。文書で使われている言葉か、別の文書を試してください")
	HermesReadingDocuments = define("hermes_reading_documents", "Reading the documents (%s)", "文書 %s 件を読んでいます")
	HermesLocalMethod      = define("hermes_local_method", "Local documents read: %s. The web was not used.", "手元の文書を %s 件読みました。Web は使っていません。")
	HermesReadInPart       = define("hermes_read_in_part", "Only part of %s was read: it has over 300 pages or 4 MiB of text, or a damaged page.", "%s は一部だけを読みました。300 ページか本文 4 MiB を超えているか、壊れたページがあります。")
	HermesSkipped          = define("hermes_skipped", "Skipped %s: %s.", "%s は読みませんでした: %s。")
	HermesSkippedMore      = define("hermes_skipped_more", "Further files skipped, which the log names: %s.", "ほかに %s 件を読みませんでした。名前はログにあります。")
	HermesSkippedHidden    = define("hermes_skipped_hidden", "Files or folders left out because this task may not see them: %s.", "このタスクには見せられないため、ファイルまたはフォルダ %s 件を除きました。")
	HermesSkippedToolFile  = define("hermes_skipped_tool_file", "it is hidden, or a program's own", "隠しファイルか、プログラムが使うものです")
	HermesSkippedLink      = define("hermes_skipped_link", "it is a link, and links within a folder are not followed", "リンクです。フォルダ内のリンクはたどりません")
	HermesSkippedKind      = define("hermes_skipped_kind", "it is not a text, Markdown, HTML, PDF or docx file", "テキスト、Markdown、HTML、PDF、docx のファイルではありません")
	HermesSkippedSize      = define("hermes_skipped_size", "it is larger than %s", "%s を超えています")
	HermesSkippedEmpty     = define("hermes_skipped_empty", "it has no text", "本文がありません")
	HermesSkippedCopy      = define("hermes_skipped_copy", "it has the same text as %s", "%s と同じ内容です")
)

// Hermes: why a run has no report.
var (
	HermesNoHits = define("hermes_no_hits", "no sources, so no report: no search had any hits. Try other words, or another search.backend",
		"情報源がないため、レポートは作成しません。どの検索も該当なしでした。別の言葉か、別の search.backend を試してください")
	HermesNoRelevantPages = define("hermes_no_relevant_pages", "no sources, so no report: none of the pages read (%s) bears on the topic. Try other words, or another search.backend",
		"情報源がないため、レポートは作成しません。読んだ %s ページのどれもテーマに関係がありません。別の言葉か、別の search.backend を試してください")
	HermesNoPagesRead = define("hermes_no_pages_read", "no sources, so no report. %s", "情報源がないため、レポートは作成しません。%s")
)

// Hermes: a report's account of the research.
var (
	HermesWorkflowMethod   = define("hermes_workflow_method", "Model: %s. Strategy: workflow. Validation loops: %s.", "モデル: %s、方式: workflow、検証ループ: %s 回")
	HermesIterativeMethod  = define("hermes_iterative_method", "Model: %s. Strategy: iterative. Searches: %s.", "モデル: %s、方式: iterative、検索: %s 回")
	HermesQueryRead        = define("hermes_query_read", "“%s”: pages read, %s.", "「%s」: %s ページを読みました。")
	HermesQueryTooFewPages = define("hermes_query_too_few_pages", "“%s”: pages read, %s, of the %s wanted.", "「%s」: %s ページを読みました（目標の %s ページに届きませんでした）。")
	HermesQueryUnreadable  = define("hermes_query_unreadable", "“%s”: none of its hits could be read: %s", "「%s」: 検索結果をどれも読めませんでした: %s")
	HermesQueryNoHits      = define("hermes_query_no_hits", "“%s”: no hits.", "「%s」: 該当なし。")
	HermesQueryBlocked     = define("hermes_query_blocked", "“%s”: the search was blocked: %s", "「%s」: 検索がブロックされました: %s")
	HermesQueryFailed      = define("hermes_query_failed", "“%s”: the search failed: %s", "「%s」: 検索に失敗しました: %s")
	HermesFallbackQuery    = define("hermes_fallback_query", "The model gave no new query, so this was used: %s", "モデルが新しいクエリを出さなかったため、次のクエリを使いました: %s")
	HermesNoEnglishQuery   = define("hermes_no_english_query", "The model gave no English query.", "モデルは英語のクエリを出しませんでした。")
	HermesNoBrowser        = define("hermes_no_browser", "Some pages need JavaScript, and no browser was found. Install Chromium, or set browser.path.",
		"JavaScript が必要なページがありますが、ブラウザーが見つかりません。Chromium をインストールするか、browser.path を設定してください。")
	HermesNoDraft = define("hermes_no_draft", "The model wrote nothing when asked for the summary, so that may leave out some findings.",
		"モデルが概要を書かなかったため、概要に含まれない根拠があります。")
	HermesNoVerdict     = define("hermes_no_verdict", "The model gave no usable verdict on the draft.", "モデルは下書きを判定できませんでした。")
	HermesDraftCutShort = define("hermes_draft_cut_short", "A draft ran out of room and was cut at its last whole sentence. A larger ollama.context gives it more.",
		"下書きが長さの上限に達したため、最後の完全な文で切りました。ollama.context を大きくすると余裕ができます。")
)

// Hermes: the words by which `hermes verify` reads a stored report. Rewording one would make every earlier report fail.
var (
	HermesSummaryHeading  = define("hermes_summary_heading", "Summary", "概要")
	HermesFindingsHeading = define("hermes_findings_heading", "Findings", "根拠")
	HermesSourcesHeading  = define("hermes_sources_heading", "Sources", "出典")
	HermesUnverified      = define("hermes_unverified", "[unverified]", "[未検証]")
	HermesLinkRemoved     = define("hermes_link_removed", "[unverified link removed]", "[未検証のリンクを削除]")
	HermesNoSummary       = define("hermes_no_summary", "The model wrote no summary. What was found is below.", "モデルは概要を書きませんでした。見つかった内容は以下のとおりです。")
)

// Hermes: the rest of a report's fixed text.
var (
	HermesCheckHeading    = define("hermes_check_heading", "Citation check", "引用の検証")
	HermesMethodHeading   = define("hermes_method_heading", "How this was researched", "調査の経過")
	HermesChosenByKeyword = define("hermes_chosen_by_keyword", "Chosen by keyword, not by the model.", "モデルではなくキーワードで選んだ箇所です。")
	HermesQuoteCounts     = define("hermes_quote_counts", "Quotations from the model: %s. Found in the stored pages: %s. Not found, and dropped: %s.",
		"モデルが挙げた引用は %s 件です。保存したページで確認できたものは %s 件、確認できず除いたものは %s 件です。")
	HermesExcerptCount     = define("hermes_excerpt_count", "Passages chosen by keyword, where the model gave no usable quotation: %s.", "使える引用をモデルが挙げなかったため、キーワードで選んだ箇所が %s 件あります。")
	HermesPageCounts       = define("hermes_page_counts", "Pages read: %s. Cited: %s.", "読んだページは %s 件、引用したページは %s 件です。")
	HermesUnverifiedCounts = define("hermes_unverified_counts", "Marked unverified in the summary: statements with no citation, %s; citations of no finding, %s; quotations in no page, %s. Links to unread pages removed: %s.",
		"概要で未検証とした箇所: 根拠のない記述 %s 件、存在しない根拠への参照 %s 件、ページにない引用 %s 件。読んでいないページへのリンク %s 件は削除しました。")
	HermesUnsupportedValues = define("hermes_unsupported_values", "Claims are marked unverified for these, which are not in what they cite: %s",
		"次の数値・日付・識別子・引用は根拠にないため、それを含む記述を未検証としました: %s")
	HermesCheckCaveat = define("hermes_check_caveat", "A quotation that was found shows only that the page has those words. It does not prove the claim, nor that the page is right.",
		"引用の確認は、その文言がページにあることを示すだけです。主張やページの内容が正しいことの証明にはなりません。")
)

// Hermes: what `hermes verify` finds wrong.
var (
	HermesHeadingsMissing = define("hermes_headings_missing", "the report no longer has its headings %s, %s and %s", "レポートに見出し「%s」「%s」「%s」がそろっていません")
	HermesSourceNeverRead = define("hermes_source_never_read", "this source was never read: %s", "この出典は読まれていません: %s")
	HermesPageChanged     = define("hermes_page_changed", "the stored copy of %s is missing or has changed", "%s の保存データがないか、変更されています")
	HermesQuoteNotFound   = define("hermes_quote_not_found", "finding %s has no quotation that is in source %s", "根拠 %s の引用は出典 %s にありません")
	HermesUnmarkedClaim   = define("hermes_unmarked_claim", "finding %s is not marked, and claims what its quotation does not have: %s", "根拠 %s には未検証の印がありませんが、引用にない内容を含みます: %s")
	HermesUnmarkedValues  = define("hermes_unmarked_values", "the summary has numbers, dates or identifiers that are not in what it cites, and are not marked: %s",
		"概要に、根拠になく未検証の印もない数値・日付・識別子があります: %s")
	HermesNoQuotes      = define("hermes_no_quotes", "the report has no quotations", "レポートに引用がありません")
	HermesUnmarkedProse = define("hermes_unmarked_prose", "the summary has unsupported parts that are not marked: statements with no citation, %s; citations of no finding, %s; quotations in no page, %s; links to unread pages, %s",
		"概要に、未検証の印がない箇所があります: 根拠のない記述 %s 件、存在しない根拠への参照 %s 件、ページにない引用 %s 件、読んでいないページへのリンク %s 件")
)
