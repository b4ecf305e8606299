package cli

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
)

func TestMoments(t *testing.T) {
	now := time.Date(2026, 4, 10, 12, 0, 0, 0, time.FixedZone("JST", 9*3600))
	for s, want := range map[string]string{
		"2026-04-01": "2026-04-01T15:00", "2026/4/1": "2026-04-01T15:00", "2026-04-01 09:30": "2026-04-01T00:30", "9:30": "2026-04-10T00:30",
		"2026-04-01T09:30:00Z": "2026-04-01T09:30", "7d": "2026-04-03T03:00", "90m": "2026-04-10T01:30", "20260401": "", "2026-02-30": "", "-1h": "",
	} {
		got, err := parseTime(s, now, true)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format("2006-01-02T15:04") != want {
			t.Errorf("%s: %v, %v", s, got, err)
		}
	}
}

func TestNoCellIsAFormulaOrANumber(t *testing.T) {
	for _, s := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "  =1", "　＝１", "＠x", "\u200b=1", "\x1b[0m=1", "0012", "12e4"} {
		if got := textCell(s); !strings.HasPrefix(got, "'") {
			t.Errorf("%q is written as %q", s, got)
		}
	}
	for _, s := range []string{"", "a=b", "12ab", "名簿"} {
		if got := textCell(s); got != s {
			t.Errorf("%q is written as %q", s, got)
		}
	}
}

func TestAuditOutputSpansPages(t *testing.T) {
	const total = api.MaxList + 5
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := func(name string, otherwise int64) int64 {
			if n, err := strconv.ParseInt(r.FormValue(name), 10, 64); err == nil {
				return n
			}
			return otherwise
		}
		var page api.AuditPage
		for seq := number("before", total+1) - 1; seq > 0 && int64(len(page.Rows)) < number("limit", api.MaxList); seq-- {
			page.Rows, page.Before = append(page.Rows, api.AuditRow{Seq: seq, Detail: "=名簿,\"a\"\nb"}), seq
		}
		if page.Before == 1 {
			page.Before = 0
		}
		_ = json.NewEncoder(w).Encode(page)
	}))
	defer hub.Close()
	c := client.New(client.Options{URL: hub.URL, Token: "t"})
	defer c.Close()

	var out strings.Builder
	err := exportAuditCSV(t.Context(), c, api.AuditQuery{}, &out)
	records, bad := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil || bad != nil || len(records) != total+1 || records[0][0] != "\uFEFFseq" || records[total][14] != "'=名簿,\"a\"\nb" || !strings.HasSuffix(out.String(), "\r\n") {
		t.Errorf("CSV: %v, %v, %.300q", err, bad, out.String())
	}

	out.Reset()
	var rows []api.AuditRow
	err = exportAuditJSON(t.Context(), c, api.AuditQuery{Limit: total - 2}, &out)
	if bad := json.Unmarshal([]byte(out.String()), &rows); err != nil || bad != nil || len(rows) != total-2 {
		t.Errorf("JSON: %v, %v, %d rows", err, bad, len(rows))
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	err = (&app{out: file, err: file}).printAudit(t.Context(), c, api.AuditQuery{Limit: 2})
	table, _ := os.ReadFile(file.Name())
	if lines := strings.Split(string(table), "\n"); err != nil || len(lines) != 5 || !strings.Contains(lines[0], "--all") || !strings.HasPrefix(lines[3], strconv.Itoa(total)) {
		t.Errorf("table: %v\n%s", err, table)
	}
}
