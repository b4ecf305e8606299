package phrase

// What a task asks the operator to allow.
var (
	AsksForHost    = define("asks_for_host", "to reach %s", "%s への接続")
	AsksForCommand = define("asks_for_command", "to run %s", "コマンドの実行: %s")
	AsksForEdit    = define("asks_for_edit", "to change %s", "ファイルの変更: %s")
	AsksForTool    = define("asks_for_tool", "to call %s", "ツールの呼び出し: %s")

	AsksPermission = define("asks_permission",
		"it asks %s\nOnly the operator can answer, with `oyakata allow %s --request %s` or `oyakata deny %[2]s`. Unanswered, it is denied at %[4]s, and the task goes on",
		"許可を求めています: %s\n答えられるのはオペレーターだけです (`oyakata allow %s --request %s` または `oyakata deny %[2]s`)。%[4]s までに回答がなければ拒否され、タスクは続行します")

	MenuPermission     = define("menu_permission", "permission", "許可待ち")
	MenuPermissionHint = define("menu_permission_hint", "Press p to allow or deny it.", "p で許可または拒否します。")
	MenuAskPermission  = define("menu_ask_permission", "Allow this, for the rest of task %s?", "タスク %s が終わるまで、これを許可しますか？")
	MenuPermissionKeys = define("menu_permission_keys", "y allow|n deny|↑↓ scroll|Esc leave it open", "y 許可|n 拒否|↑↓ スクロール|Esc 保留")
	MenuNoPermission   = define("menu_no_permission", "Task %s asks for no permission.", "タスク %s は許可を求めていません。")
	MenuAllowed        = define("menu_allowed", "Allowed, for task %s.", "タスク %s に許可しました。")
	MenuDenied         = define("menu_denied", "Denied. Task %s goes on without it.", "拒否しました。タスク %s はそのまま続行します。")
	GrantForGood       = define("grant_for_good",
		"To allow it for good, merge this line into AGENT.yaml, and run `oyakata reload`:\n%s",
		"今後も許可するには、次の行を AGENT.yaml に加えて `oyakata reload` を実行してください:\n%s")
)
