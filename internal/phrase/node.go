package phrase

// Why the hub gave up a run on a node. The first argument of each is the node's name.
var (
	// NodeLost is for a run that may still be going on. Its second argument is one of the four causes below.
	NodeLost = define("node_lost",
		"lost: node %s %s. It may still be running there, and was not run again; if its ending comes, it is kept",
		"消息不明: ノード %s %s。ノード上でまだ動いている可能性があるため、再実行はしていません。終了の報告が届いた場合は記録します")
	NodeNotSent = define("node_not_sent", "it could not be sent to node %s: %s", "ノード %s に送れませんでした: %s")
)

// What became of a node, to complete NodeLost.
var (
	NodeRemoved   = define("node_removed", "was removed", "は削除されました")
	NodeLostState = define("node_lost_state", "has come back without its state folder", "は状態フォルダーを失って再接続しました")
	NodeNoCluster = define("node_no_cluster",
		"cannot reach the hub, whose AGENT.yaml no longer has `cluster`",
		"は、ハブの AGENT.yaml から `cluster` がなくなったため、ハブに接続できません")
	NodeSilent = define("node_silent", "has been silent for over %s (cluster.lease)", "から %s を超えて応答がありません (cluster.lease)")
)

// Why a run was not sent to its node.
var (
	NodeHubDisk        = define("node_hub_disk", "the hub's disk could not be written\n%s", "ハブのディスクに書き込めませんでした\n%s")
	NodeNoOutputFolder = define("node_no_output_folder", "its output folder could not be made", "出力フォルダーを作成できませんでした")
	NodeFilesTooLarge  = define("node_files_too_large",
		"the files come to %s, and the limit is %s: add what is large to .gitignore",
		"ファイルの合計が %s で、上限の %s を超えています。大きなファイルを .gitignore に追加してください")
	NodeBucketFull = define("node_bucket_full",
		"the files come to %s, and the NATS stream %s has %s free of %s: raise that stream's max_bytes, or add what is large to .gitignore",
		"ファイルの合計は %[1]s ですが、NATS のストリーム %[2]s の空きは %[4]s のうち %[3]s です。ストリームの max_bytes を増やすか、大きなファイルを .gitignore に追加してください")
	NodeFilesGone = define("node_files_gone", "the files are no longer in the object store", "ファイルはオブジェクトストアに残っていません")
	NodeNeedsGit  = define("node_needs_git",
		"work on a node needs git 2.38 or newer, on the hub and on the node: install it",
		"ノードで作業するには、ハブとノードの両方に git 2.38 以降が必要です。インストールしてください")
)

// Why a node did not start or finish a run.
var (
	NodeSetUpFailed = define("node_set_up_failed", "node %s could not set its files up: %s", "ノード %s でファイルを準備できませんでした: %s")
	NodeFolderGone  = define("node_folder_gone", "node %s no longer has the task's folder", "ノード %s にタスクのフォルダーが残っていません")
	NodeWorkerGone  = define("node_worker_gone", "node %s no longer offers worker %s", "ノード %s では職人 %s を使えなくなりました")
	NodeNotLocal    = define("node_not_local", "worker %s on node %s is no longer local", "職人 %s (ノード %s) はローカルではなくなりました")
	NodeNoSandbox   = define("node_no_sandbox",
		"node %s has no sandbox for classified work: install bubblewrap there",
		"ノード %s には機密データを扱うためのサンドボックスがありません。ノードに bubblewrap をインストールしてください")
	NodeOrderTooOld = define("node_order_too_old",
		"it was sent to node %s by an earlier version of oyakata, and had not started there before the upgrade: retry it",
		"以前のバージョンの oyakata がノード %s に送ったもので、アップグレードの前には開始されていませんでした。再試行してください")
	NodeAbandoned = define("node_abandoned",
		"node %s could not see it through, and stopped it; its files are in %s there: %s",
		"ノード %s で最後まで実行できなかったため、停止しました。ファイルはノード上の %s にあります: %s")
)

// What became of changes that a node made and that are not in the task's workspace.
var (
	NodeChangesNotPacked = define("node_changes_not_packed",
		"its changes could not be packed, and are in %s on node %s: %s",
		"変更をまとめられませんでした。変更はノード %[2]s の %[1]s にあります: %[3]s")
	NodeChangesNotSent = define("node_changes_not_sent",
		"its changes could not be sent, and are in %s on node %s: %s",
		"変更を送れませんでした。変更はノード %[2]s の %[1]s にあります: %[3]s")
	NodeChangesUnreadable = define("node_changes_unreadable",
		"its changes could not be read (%s), and are still on node %s",
		"変更を読み取れませんでした (%s)。変更はノード %s に残っています")
	NodeChangesLate = define("node_changes_late",
		"its changes came too late to be applied. They are in %s, for git apply",
		"変更の到着が遅すぎたため、適用していません。%s に保存したので、git apply で適用できます")
	NodeChangesNotApplied = define("node_changes_not_applied",
		"its changes were not applied, because %s. They are in %s, for git apply",
		"変更は適用していません (%s)。%s に保存したので、git apply で適用できます")
	NodePatchUnwritten  = define("node_patch_unwritten", "that file could not be written: %s", "そのファイルに書き込めませんでした: %s")
	NodeChangesConflict = define("node_changes_conflict",
		"they conflict with what has changed here since, in %s",
		"その後こちらで行われた変更と %s で競合します")
	NodeChangesOverwrite = define("node_changes_overwrite",
		"they would overwrite %s, which the node was not sent",
		"ノードに送っていない %s を上書きしてしまいます")
)
