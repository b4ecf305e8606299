package extract

import "bytes"

func isPDF(body []byte) bool { return bytes.HasPrefix(body, []byte("%PDF-")) }

func read(in Input) document { return document{Blocks: []block{{Text: string(in.Body)}}} }
