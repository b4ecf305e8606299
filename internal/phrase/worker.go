package phrase

// How a run ended.
var (
	// WorkerFailed is for a run whose only fault is its exit status. Its argument is that status and the last output.
	WorkerFailed = define("worker_failed", "the worker failed%s", "職人が失敗しました%s")
	// RunFailure is for any other failed run. Its arguments are the cause, and then as for WorkerFailed.
	RunFailure = define("run_failure", "%s%s", "%s%s")

	RunExitStatus = define("run_exit_status", " (exit status %s)", "（終了ステータス %s）")
	RunExitSignal = define("run_exit_signal", " (exit status %s, signal: %s)", "（終了ステータス %s、シグナル: %s）")
	RunLastOutput = define("run_last_output", "%s\nLast output:\n%s", "%s\n最後の出力:\n%s")
	RunAlso       = define("run_also", "%s; %s", "%s。%s")

	RunTimedOut      = define("run_timed_out", "timed out after %s", "%s でタイムアウトしました")
	RunOverMemory    = define("run_over_memory", "it used too much memory (%s; see limits.memory)", "メモリの使用量が上限を超えました（%s。limits.memory を参照）")
	RunOverProcesses = define("run_over_processes", "it started too many processes (%s; see limits.processes)", "プロセス数が上限を超えました（%s。limits.processes を参照）")
	RunGaveUp        = define("run_gave_up", "it was stopped because its requests to the model kept failing", "モデルへのリクエストが失敗し続けたため、停止しました")
	RunStopped       = define("run_stopped", "it was stopped", "停止されました")
	RunUnfinished    = define("run_unfinished", "the worker exited without reporting that it had finished", "職人が完了を報告しないまま終了しました")

	// RunLost has as its argument how the run was lost.
	RunLost          = define("run_lost", "lost: %s. It may have done part of its work, and was not run again", "実行を見失いました: %s。作業の一部は済んでいる可能性があり、再実行はしていません")
	RunRebooted      = define("run_rebooted", "the machine restarted", "マシンが再起動しました")
	RunRecordsGone   = define("run_records_gone", "its records in the state folder were removed or replaced", "状態フォルダー内の記録が削除されたか、置き換えられました")
	RunOutputRemoved = define("run_output_removed", "its output was removed from the state folder", "出力が状態フォルダーから削除されました")
	RunShimSignalled = define("run_shim_signalled", "its supervisor was told to stop (%s), as at a shutdown", "シャットダウンなどにより、監視プロセスが停止の指示（%s）を受けました")
)

// Why a vendor's CLI failed.
var (
	AgentFailed      = define("agent_failed", "the run failed", "実行に失敗しました")
	AgentLoginFailed = define("agent_login_failed", "the login or key is missing or was refused", "ログイン情報またはキーがないか、拒否されました")
	AgentSignInEnded = define("agent_sign_in_ended", "this sign-in no longer works", "このサインイン方法は使えなくなりました")
	AgentExhausted   = define("agent_exhausted", "the model's rate limit, quota or capacity is exhausted", "モデルのレート制限、割り当て、または処理能力の上限に達しました")
	AgentUnreachable = define("agent_unreachable", "the connection to the model's server failed", "モデルのサーバーに接続できませんでした")
	AgentEmptyReply  = define("agent_empty_reply", "the model returned an empty reply", "モデルが空の応答を返しました")
	AgentNoSession   = define("agent_no_session", "the conversation to resume is gone", "再開する会話が残っていません")

	AgentOutage       = define("agent_outage", "the model's server failed", "モデルのサーバーでエラーが発生しました")
	AgentUsageLimit   = define("agent_usage_limit", "the account has reached its usage limit", "アカウントが利用上限に達しました")
	AgentNoCredits    = define("agent_no_credits", "the account is out of credits, or has reached its spend cap", "アカウントのクレジットが尽きたか、支出上限に達しました")
	AgentLoginExpired = define("agent_login_expired", "the login has expired, and could not be refreshed", "ログインの有効期限が切れ、更新できませんでした")
	AgentSignInWanted = define("agent_sign_in_wanted", "a new login is needed", "ログインし直す必要があります")
	AgentRefusedOnce  = define("agent_refused_once", "the model's server was failing, and then refused the login once", "モデルのサーバーでエラーが続いたあと、ログインが一度拒否されました")
	// AgentWrongAddress has as its arguments why the connection failed, and the worker's name.
	AgentWrongAddress = define("agent_wrong_address",
		"the connection to the model's server failed: %s. Start that server, or correct workers.%s.base_url in AGENT.yaml and run `oyakata reload`",
		"モデルのサーバーに接続できませんでした: %s。サーバーを起動するか、AGENT.yaml の workers.%s.base_url を直して `oyakata reload` を実行してください")

	// Each of these adds something to one of the causes above.
	AgentWithStatus = define("agent_with_status", "%s (HTTP %s)", "%s（HTTP %s）")
	AgentWithWords  = define("agent_with_words", "%s: %s", "%s: %s")
	AgentWithRemedy = define("agent_with_remedy", "%s. %s", "%s。%s")
)

// How to mend a missing or refused login. Each is a sentence without its full stop.
var (
	SignInToClaude = define("sign_in_to_claude", "Run `claude` once and sign in, or set ANTHROPIC_API_KEY",
		"`claude` を一度実行してサインインするか、ANTHROPIC_API_KEY を設定してください")
	SignInToCodex = define("sign_in_to_codex", "Run `codex login`, or set CODEX_API_KEY",
		"`codex login` を実行するか、CODEX_API_KEY を設定してください")
	SignInToGemini = define("sign_in_to_gemini",
		"Set GEMINI_API_KEY, or set up Vertex AI, or set GOOGLE_CLOUD_PROJECT for a Code Assist Standard or Enterprise licence; then run `gemini` and choose that method in /auth",
		"GEMINI_API_KEY か Vertex AI を設定してください（Code Assist の Standard または Enterprise ライセンスでは GOOGLE_CLOUD_PROJECT）。そのあと `gemini` を実行し、/auth でその方法を選んでください")
	SignInToQwen = define("sign_in_to_qwen",
		"Run `qwen` and give it a Coding Plan or API key in /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
		"`qwen` を実行して /auth で Coding Plan か API キーを登録するか、OPENAI_API_KEY、OPENAI_BASE_URL、OPENAI_MODEL を設定してください")
)

// What to do about an account that cannot work for now. Each is a sentence without its full stop.
var (
	WaitForLimit = define("wait_for_limit", "Wait for the limit to pass, raise it with the vendor, or use another worker",
		"上限の解除を待つか、提供元で上限を引き上げるか、別の職人を使ってください")
	AddCredits = define("add_credits", "Add credits or raise the cap with the vendor, or use another worker",
		"提供元でクレジットを追加するか支出上限を引き上げるか、別の職人を使ってください")
)
