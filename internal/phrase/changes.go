package phrase

// Why changes cannot land. The argument of each is the files.
var (
	ConflictIn    = define("conflict_in", "conflict in %s", "%s で競合しています")
	MarkersRemain = define("markers_remain",
		"conflict in %s: the conflict markers are still there",
		"%s で競合しています。競合マーカーが残っています")
	BothVersionsRemain = define("both_versions_remain",
		"conflict in %s: both versions are still there. Delete this one, or move it over the other",
		"%s で競合しています。両方の版が残っています。この版を削除するか、もう一方に上書きしてください")
	InTheWay = define("in_the_way",
		"conflict in %s: that is in the way, but ignored by git, classified or unreadable. Move it away, and try again",
		"%s で競合しています。git が無視するファイル、機密ファイル、または読めないファイルが同じ場所にあります。移動してから、もう一度実行してください")
	KeepsChanging = define("keeps_changing",
		"conflict in %s: something keeps writing to it. Stop that, and try again",
		"%s で競合しています。何かが書き込みを続けています。それを止めてから、もう一度実行してください")
)

// What follows when a task's changes do not land by themselves.
var (
	NotLanded = define("not_landed",
		"its changes did not land, and your files are as they were: %s\nReply to have that resolved, or accept it once the cause is gone.",
		"変更は取り込まれず、ファイルは元のままです: %s\n返信して解消させるか、原因を取り除いてから取り込んでください。")
	HeldForReverts = define("held_for_reverts",
		"its changes wait for accept, since they would undo or delete uncommitted work in %s",
		"%s の未コミットの作業を取り消すか削除するため、変更は取り込みを待っています")
	HeldForUnconfined = define("held_for_unconfined",
		"its changes wait for the operator to accept them, since %s would later run outside the sandbox",
		"%s は後でサンドボックスの外で実行されるため、変更はオペレーターによる取り込みを待っています")
	HeldForDependency = define("held_for_dependency",
		"its changes wait for accept, since they build on those of a task that does",
		"取り込み待ちのタスクの変更に基づくため、この変更も取り込みを待っています")
)
