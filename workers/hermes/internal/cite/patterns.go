package cite

import "oyakata/internal/text"

// citedNumber is one number of a citation, with any word that a model puts before it.
const citedNumber = `(?:(?i:findings?|sources?)\s*|根拠\s*|出典\s*|S)?[0-9０-９]{1,4}`

// The parts of a model's Markdown.
var (
	tableRule      = text.Regexp(`^[\s:|-]*(-[\s:]*\||\|[\s:]*-)[\s:|-]*$`)
	boldLabel      = text.Regexp(`^\s*(?:[-*+]\s+|\d+[.)]\s+)?\*\*[^*.。\d]{1,40}\*\*$`)
	linkDefinition = text.Regexp(`^\[\^[^\]]+\]:|^\[[^\]]+\]:\s*<?(https?:)?//`)
	sourceEntry    = text.Regexp(`^([-*+・\[【]|\d+[.)])|://`)
	tagStart       = text.Regexp(`<([^\s\d=<]|$)`)
	breakTag       = text.Regexp(`(?i)<br\s*/?>`)
	spacedColon    = text.Regexp(`(\pL[^\[\]]*(?:\[\d+\])+) :`)
	listItem       = text.Regexp(`^\s*([-*+]|\d+[.)])(\s|$)`)
	inlineCode     = text.Regexp("`[^`]+`")
	markdownLink   = text.Regexp(`!?\[([^\[\]]*)\]\(\s*<?((?:[^()\s>]|\([^()\s]*\))*)>?[^()]*\)`)
	webAddress     = text.Regexp(`(?i)<?\b(?:(?:https?|ftp)://|www\.)[!#-'*-;=?-Z^_a-z~]*[\w/=#-](?:\([\w.-]*\))?>?`)
	quotedText     = text.Regexp(`\B"[^"]*"|“[^”]*”|「[^」]*」|『[^』]*』|«[^»]*»|‘(?:[^’]|\b’\b)*’\B|\B'\b(?:[^']|\b'\b)*'\B`)
	citationMark   = text.Regexp(`[\[【［]\^?\s*` + citedNumber + `(?:\s*[,、，–〜~-]\s*` + citedNumber + `)*(?:†[^\]】\s]*)?\s*[\]】］]`)
	sourcesHeading = text.Regexp(`(?i)^[#*\s\d.]*(sources?|references?|citations?|bibliography|works cited|出典|参考文献|参考資料|情報源|引用元)[*:：\s]*$`)
)
