package phrase

// How a run ended.
var (
	// WorkerFailed is for a run whose only fault is its exit status. Its argument is that status and the last output.
	WorkerFailed = define("worker_failed", "the worker failed%s", "ワーカーが失敗しました%s")
)
