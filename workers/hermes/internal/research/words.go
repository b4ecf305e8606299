package research

// words are the prompts and the messages, in one language.
type words struct {
	prompts
	messages
}

func wordsFor(language string) *words {
	if language == "ja" {
		return &words{japanesePrompts, japaneseMessages}
	}
	return &words{englishPrompts, englishMessages}
}

type messages struct {
	// Progress.
	resumed, heard, retrying, planning, searching, parsing, rendering, studying, checked string
	roundDone, drafting, validating, reflecting, finished                                string
	// The report's account of the research.
	workflowRan, iterativeRan, wasRead, tooFew, unreadable, hadNoHits, wasBlocked, hasFailed string
	fellBack, noEnglish, noBrowser, noDraft, noVerdict, cutShort                             string
	// Failures.
	nothingHit, nothingBears, nothingRead string
}

var englishMessages = messages{
	resumed:    "Resuming (pages: %d, findings: %d)",
	heard:      "Also asked: %s",
	retrying:   "Trying the model again (%d of %d): %s",
	planning:   "Writing search queries with %s",
	searching:  "Searching: %s",
	parsing:    "Extracting text (pages: %d)",
	rendering:  "Opening in the browser: %s",
	studying:   "Reading for: %s",
	checked:    "Quotations found in the pages: %d of %d",
	roundDone:  "Research round %d is done. So far: searches %d, pages %d, findings %d.",
	drafting:   "Writing the summary (findings: %d)",
	validating: "Validating the draft (%d of at most %d)",
	reflecting: "Looking for a gap, for search %d of %d",
	finished:   "Writing the report (findings: %d, sources: %d)",

	workflowRan:  "Model: %s. Strategy: workflow. Validation loops: %d.",
	iterativeRan: "Model: %s. Strategy: iterative. Searches: %d.",
	wasRead:      "“%s”: pages read, %d.",
	tooFew:       "“%s”: pages read, %d, of the %d wanted.",
	unreadable:   "“%s”: none of its hits could be read: %s",
	hadNoHits:    "“%s”: no hits.",
	wasBlocked:   "“%s”: the search was blocked: %s",
	hasFailed:    "“%s”: the search failed: %s",
	fellBack:     "The model gave no new query, so this was used: %s",
	noEnglish:    "The model gave no English query.",
	noBrowser:    "Some pages need JavaScript, and no browser was found. Install Chromium, or set browser.path.",
	noDraft:      "The model wrote nothing when asked for the summary, so that may leave out some findings.",
	noVerdict:    "The model gave no usable verdict on the draft.",
	cutShort:     "A draft ran out of room and was cut at its last whole sentence. A larger ollama.context gives it more.",

	nothingHit:   "no sources, so no report: no search had any hits. Try other words, or another search.backend",
	nothingBears: "no sources, so no report: none of the pages read (%d) bears on the topic. Try other words, or another search.backend",
	nothingRead:  "no sources, so no report. %s",
}

var japaneseMessages = messages{
	resumed:    "再開します（ページ %d 件、根拠 %d 件）",
	heard:      "追加の依頼: %s",
	retrying:   "モデルに再試行します（%d/%d）: %s",
	planning:   "%s で検索クエリを作成しています",
	searching:  "検索しています: %s",
	parsing:    "%d ページから本文を取り出しています",
	rendering:  "ブラウザーで開いています: %s",
	studying:   "読んでいます: %s",
	checked:    "引用をページで確認しました（%d/%d）",
	roundDone:  "調査の %d 巡目が終わりました。これまでに検索 %d 回、ページ %d 件、根拠 %d 件です。",
	drafting:   "根拠 %d 件から概要を書いています",
	validating: "下書きを検証しています（%d 回目、最大 %d 回）",
	reflecting: "足りない点を探しています（検索 %d/%d）",
	finished:   "レポートを作成しています（根拠 %d 件、出典 %d 件）",

	workflowRan:  "モデル: %s、方式: workflow、検証ループ: %d 回",
	iterativeRan: "モデル: %s、方式: iterative、検索: %d 回",
	wasRead:      "「%s」: %d ページを読みました。",
	tooFew:       "「%s」: %d ページを読みました（目標の %d ページに届きませんでした）。",
	unreadable:   "「%s」: 検索結果をどれも読めませんでした: %s",
	hadNoHits:    "「%s」: 該当なし。",
	wasBlocked:   "「%s」: 検索がブロックされました: %s",
	hasFailed:    "「%s」: 検索に失敗しました: %s",
	fellBack:     "モデルが新しいクエリを出さなかったため、次のクエリを使いました: %s",
	noEnglish:    "モデルは英語のクエリを出しませんでした。",
	noBrowser:    "JavaScript が必要なページがありますが、ブラウザーが見つかりません。Chromium をインストールするか、browser.path を設定してください。",
	noDraft:      "モデルが概要を書かなかったため、概要に含まれない根拠があります。",
	noVerdict:    "モデルは下書きを判定できませんでした。",
	cutShort:     "下書きが長さの上限に達したため、最後の完全な文で切りました。ollama.context を大きくすると余裕ができます。",

	nothingHit:   "情報源がないため、レポートは作成しません。どの検索も該当なしでした。別の言葉か、別の search.backend を試してください",
	nothingBears: "情報源がないため、レポートは作成しません。読んだ %d ページのどれもテーマに関係がありません。別の言葉か、別の search.backend を試してください",
	nothingRead:  "情報源がないため、レポートは作成しません。%s",
}
