package phrase

// What a sandbox refused.
var (
	RunWithNote = define("run_with_note", "%s\n%s", "%s\n%s")

	// HostsRefused has as its arguments the hosts, and the line of AGENT.yaml that would grant them.
	HostsRefused = define("hosts_refused",
		"The sandbox refused connections to %s. The operator can allow them with this line in AGENT.yaml, merged into `workers` if that is there already, and `oyakata reload`:\n%s",
		"サンドボックスが %s への接続を拒否しました。許可するには、AGENT.yaml に次の行を書いて（すでに `workers` があればその中にまとめて）`oyakata reload` を実行してください:\n%s")
	HostsRefusedLocalOnly = define("hosts_refused_local_only",
		"The sandbox refused connections to %s, because a local-only task reaches only the hub and its model.",
		"ローカル限定のタスクはハブとモデルにしか接続できないため、サンドボックスが %s への接続を拒否しました。")

	SettingsAppeared = define("settings_appeared",
		"While this task worked in place, the project gained settings that can run commands outside the sandbox: %s. The operator should read them, unless they are the operator's own.",
		"このタスクの実行中に、サンドボックスの外でコマンドを実行できる設定がプロジェクトに追加されました: %s。ご自身で追加したものでなければ、内容を確認してください。")
)
