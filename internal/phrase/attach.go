package phrase

// What becomes of a task that the operator takes over.
var (
	Attached           = define("attached", "the operator has taken it over in a terminal", "オペレーターが端末で引き継いでいます")
	AttachedUnfinished = define("attached_unfinished",
		"the operator took it over before its worker had finished. Its changes are saved: accept it if it is complete, or reply to have it go on",
		"職人が作業を終える前に、オペレーターが引き継ぎました。変更は保存されています。完成していれば accept し、続けさせるなら返信してください")
	AttachedBeforeReply = define("attached_before_reply",
		"the operator took it over before its worker had acted on a reply. Its changes are saved: accept it, or send that again. It was: %s",
		"職人が返信に対応する前に、オペレーターが引き継ぎました。変更は保存されています。accept するか、返信を送り直してください。返信の内容: %s")
	AttachedAfterRejection = define("attached_after_rejection",
		"it had been cancelled or rejected before the operator took it over. Its changes are saved: accept it, reply to it, or reject it again",
		"中止または却下されたタスクを、オペレーターが引き継ぎました。変更は保存されています。accept するか、返信するか、もう一度却下してください")
	TerminalClosed = define("terminal_closed",
		"its terminal was closed. Its changes are saved: attach again, reply to have it go on, or accept it",
		"端末が閉じられました。変更は保存されています。もう一度 attach するか、返信して続けさせるか、accept してください")
)
