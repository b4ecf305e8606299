package cli

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
)

// exportAuditJSON writes an array with a row on each line. After an error the array is left open,
// so that a part cannot pass for the whole.
func exportAuditJSON(ctx context.Context, c *client.Client, q api.AuditQuery, to io.Writer) error {
	out, separator := bufio.NewWriter(to), "\n"
	_, _ = out.WriteString("[") // Flush reports any error
	_, err := c.Audit(ctx, q, func(page []api.AuditRow) error {
		for _, r := range page {
			data, err := json.Marshal(r)
			if err != nil {
				return err
			}
			_, _ = out.WriteString(separator + string(data))
			separator = ",\n"
		}
		return out.Flush()
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(to, "\n]\n")
	return err
}

// exportAuditCSV writes UTF-8 with a byte order mark, without which Japanese Excel reads Shift_JIS.
func exportAuditCSV(ctx context.Context, c *client.Client, q api.AuditQuery, to io.Writer) error {
	out := csv.NewWriter(to)
	out.UseCRLF = true
	records := [][]string{{
		"\uFEFFseq", "time", "level", "action", "who", "task_id", "trace_id", "class", "rule", "worker", "model",
		"endpoint", "locality", "prompt_hash", "detail", "prev_hash", "hash",
	}}
	_, err := c.Audit(ctx, q, func(page []api.AuditRow) error {
		for _, r := range page {
			records = append(records, auditRecord(r))
		}
		err := out.WriteAll(records)
		records = records[:0]
		return err
	})
	return err
}

func auditRecord(r api.AuditRow) []string {
	task := ""
	if r.TaskID != 0 {
		task = strconv.FormatInt(r.TaskID, 10)
	}
	return []string{
		strconv.FormatInt(r.Seq, 10), r.Time.Local().Format("2006-01-02T15:04:05.000Z07:00"), textCell(r.Level),
		textCell(r.Action), textCell(r.Who), task, textCell(r.TraceID), textCell(r.Class), textCell(r.Rule),
		textCell(r.Worker), textCell(r.Model), textCell(r.Endpoint), textCell(string(r.Locality)),
		textCell(r.PromptHash), textCell(r.Detail), textCell(r.PrevHash), textCell(r.Hash),
	}
}

// textCell puts an apostrophe before text that a spreadsheet would run as a formula, or would read as
// a number, as it would the hashes 0012 and 12e4.
func textCell(s string) string {
	s = text.Plain(s)
	seen := strings.TrimLeftFunc(norm.NFKC.String(s), func(r rune) bool {
		return r != '\t' && r != '\r' && r != '\n' && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
	})
	if seen == "" {
		return s
	}
	numeric := seen[0] >= '0' && seen[0] <= '9' && strings.Trim(seen, "0123456789.eE") == ""
	if numeric || strings.IndexAny(seen, "=+-@−\t\r\n") == 0 {
		return "'" + s
	}
	return s
}
