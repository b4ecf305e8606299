package cite

import "strings"

// words are a report's fixed text. Verify finds its way by the first three headings.
type words struct {
	summary, findings, sources, check, method                 string
	unverified, linkRemoved, excerpt, noSummary               string
	quoteCounts, excerptCount, pageCounts, markCounts, caveat string

	badShape, neverRead, pageChanged, notFound, noQuotes, unmarked string
}

func wordsFor(language string) *words {
	if language == "ja" {
		return &japanese
	}
	return &english
}

// isTitle reports whether a heading only repeats what the report has just said.
func (w *words) isTitle(heading, topic string) bool {
	heading = strings.TrimSpace(heading)
	return strings.EqualFold(heading, w.summary) || strings.EqualFold(heading, topic)
}

var english = words{
	summary: "Summary", findings: "Findings", sources: "Sources", check: "Citation check", method: "How this was researched",
	unverified: "[unverified]", linkRemoved: "[unverified link removed]",
	excerpt:      "Chosen by keyword, not by the model.",
	noSummary:    "The model wrote no summary. What was found is below.",
	quoteCounts:  "Quotations from the model: %d. Found in the stored pages: %d. Not found, and dropped: %d.",
	excerptCount: "Passages chosen by keyword, where the model gave no usable quotation: %d.",
	pageCounts:   "Pages read: %d. Cited: %d.",
	markCounts:   "Marked unverified in the summary: statements with no citation, %d; citations of no finding, %d; quotations in no page, %d. Links to unread pages removed: %d.",
	caveat:       "A quotation that was found shows only that the page has those words. It does not prove the claim, nor that the page is right.",

	badShape:    "the report no longer has its headings %s, %s and %s",
	neverRead:   "this source was never read: %s",
	pageChanged: "the stored copy of %s is missing or has changed",
	notFound:    "finding %s has no quotation that is in source %s",
	noQuotes:    "the report has no quotations",
	unmarked:    "the summary has unsupported parts that are not marked: statements with no citation, %d; citations of no finding, %d; quotations in no page, %d; links to unread pages, %d",
}

var japanese = words{
	summary: "概要", findings: "根拠", sources: "出典", check: "引用の検証", method: "調査の経過",
	unverified: "[未検証]", linkRemoved: "[未検証のリンクを削除]",
	excerpt:      "モデルではなくキーワードで選んだ箇所です。",
	noSummary:    "モデルは概要を書きませんでした。見つかった内容は以下のとおりです。",
	quoteCounts:  "モデルが挙げた引用は %d 件です。保存したページで確認できたものは %d 件、確認できず除いたものは %d 件です。",
	excerptCount: "使える引用をモデルが挙げなかったため、キーワードで選んだ箇所が %d 件あります。",
	pageCounts:   "読んだページは %d 件、引用したページは %d 件です。",
	markCounts:   "概要で未検証とした箇所: 根拠のない記述 %d 件、存在しない根拠への参照 %d 件、ページにない引用 %d 件。読んでいないページへのリンク %d 件は削除しました。",
	caveat:       "引用の確認は、その文言がページにあることを示すだけです。主張やページの内容が正しいことの証明にはなりません。",

	badShape:    "レポートに見出し「%s」「%s」「%s」がそろっていません",
	neverRead:   "この出典は読まれていません: %s",
	pageChanged: "%s の保存データがないか、変更されています",
	notFound:    "根拠 %s の引用は出典 %s にありません",
	noQuotes:    "レポートに引用がありません",
	unmarked:    "概要に、未検証の印がない箇所があります: 根拠のない記述 %d 件、存在しない根拠への参照 %d 件、ページにない引用 %d 件、読んでいないページへのリンク %d 件",
}
