package phrase

// Why a run of an agent that speaks the Agent Client Protocol failed.
var (
	ACPCannotStart = define("acp_cannot_start", "the agent could not be started: %s", "エージェントを起動できませんでした: %s")
	// ACPNoGreeting has as its argument the command.
	ACPNoGreeting = define("acp_no_greeting",
		"`%s` did not answer as an ACP agent: check that the worker's command has the argument that starts that mode, such as acp or --acp",
		"`%s` は ACP エージェントとして応答しませんでした。職人の command に、acp や --acp など ACP モードで起動する引数があるか確認してください")
	ACPVersion = define("acp_version", "the agent speaks version %s of ACP, and oyakata only version 1: use another release of it",
		"エージェントの ACP はバージョン %s ですが、oyakata が対応するのはバージョン 1 だけです。別のリリースを使ってください")
	ACPExited = define("acp_exited", "the agent exited before it had finished", "エージェントが作業を終える前に終了しました")
	// ACPStopped has as its argument the protocol's reason.
	ACPStopped = define("acp_stopped", "the agent stopped before it had finished (%s)", "エージェントが作業を終える前に停止しました（%s）")
	// ACPNoChoice has as its arguments the key of AGENT.yaml, its value, and what the agent offers.
	ACPNoChoice = define("acp_no_choice", "the agent does not take the %s %s: correct or remove that key of the worker. It offers: %s",
		"エージェントは %s の値 %s を受け付けません。職人のそのキーを直すか削除してください。選べる値: %s")
	// ACPNoAskingMode has as its argument the agent's modes.
	ACPNoAskingMode = define("acp_no_asking_mode",
		"this machine has no sandbox, and the agent is not known to ask before it acts: set the worker's mode to one in which it asks before every edit and command, or give it full access. Its modes: %s",
		"このマシンにはサンドボックスがなく、このエージェントが操作の前に許可を求めるかどうかも不明です。編集やコマンドの前に必ず許可を求めるモードを職人の mode に指定するか、full アクセスを与えてください。選べるモード: %s")
	ACPNeverAsks = define("acp_never_asks",
		"this machine has no sandbox, and OpenCode does not ask before it acts in any mode of its own: use kind opencode, or give the worker full access",
		"このマシンにはサンドボックスがなく、OpenCode は標準のどのモードでも操作の前に許可を求めません。kind に opencode を使うか、職人に full アクセスを与えてください")
	// ACPActedUnasked has as its argument the files.
	ACPActedUnasked = define("acp_acted_unasked",
		"the agent changed %s without asking, which its access does not allow, and was stopped: look at that change, and correct the worker's mode or the agent's own settings",
		"エージェントがアクセス権の範囲外の %s を許可なく変更したため、停止しました。その変更を確認し、職人の mode かエージェント自身の設定を直してください")
	ACPKeptAsking = define("acp_kept_asking", "the agent kept asking for what was denied: give the task more access, or reply with another way",
		"エージェントが拒否された操作を求め続けました。タスクのアクセス権を広げるか、別の方法を返信してください")

	// ACPSandboxAdvice is a sentence without its full stop.
	ACPSandboxAdvice = define("acp_sandbox_advice",
		"In the sandbox it has an empty home and few variables: list its files under the worker's settings and logins, its variables under env, its hosts under network, and other folders that it needs under sandbox.read",
		"サンドボックス内ではホームが空で、環境変数もわずかです。設定ファイルは職人の settings と logins に、環境変数は env に、ホストは network に、そのほか必要なフォルダーは sandbox.read に指定してください")
)

// How to mend a missing or refused login. Each is a sentence without its full stop.
var (
	SignInToACP = define("sign_in_to_acp",
		"Sign in with the agent's own command and list the file that it saves under the worker's logins, or pass its key under the worker's env",
		"エージェント自身のコマンドでサインインして、保存されたファイルを職人の logins に指定するか、キーを職人の env で渡してください")
	SignInToOpenCode = define("sign_in_to_opencode", "Run `opencode auth login`, or set your provider's key",
		"`opencode auth login` を実行するか、提供元のキーを設定してください")
	SignInToCopilot = define("sign_in_to_copilot", "Run `copilot login`, or set COPILOT_GITHUB_TOKEN, which a sandbox needs if your login is in a keyring",
		"`copilot login` を実行するか、COPILOT_GITHUB_TOKEN を設定してください（ログイン情報がキーリングにある場合、サンドボックスでは後者が必要です）")
)
