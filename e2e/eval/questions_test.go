//go:build eval

package eval_test

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	neturl "net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/testkit/corpus"
)

// question has a short answer, which is on the corpus's page at PagesURL+page.
type question struct {
	language, ask string
	answer        *regexp.Regexp
	page          string
}

// questions are model-labelled. No answer is a number that a citation, a count or a date could match.
var questions = []question{
	{"en", "Which algorithm does Python's random module use as its core generator?", regexp.MustCompile(`(?i)Mersenne[ -]Twister`), "/python/library/random.html"},
	{"en", "Which PyPI package does Python's zoneinfo module fall back to when the system has no time zone data?", regexp.MustCompile(`(?i)\btzdata\b`), "/python/library/zoneinfo.html"},
	{"en", "Which distributed operating system was Python's creator working on at CWI when he created the language?", regexp.MustCompile(`(?i)\bAmoeba\b`), "/python/faq/general.html"},
	{"en", "Which BBC comedy series is the reason why Python is called Python?", regexp.MustCompile(`(?i)Flying Circus`), "/python/faq/general.html"},
	{"en", "Which port does Python's logging SysLogHandler use if no address is specified?", regexp.MustCompile(`\b514\b`), "/python/library/logging.handlers.html"},
	{"en", "Which two people published the algorithm that Python's difflib SequenceMatcher is compared to?", regexp.MustCompile(`(?i)Ratcliff.{1,30}Obershelp|Obershelp.{1,30}Ratcliff`), "/python/library/difflib.html"},
	{"en", "What is Python's default limit on the number of digits in integer string conversion?", regexp.MustCompile(`\b4,?300\b`), "/python/library/stdtypes.html"},
	{"en", "Who designed BLAKE2 together with Samuel Neves, Zooko Wilcox-O'Hearn and Christian Winnerlein?", regexp.MustCompile(`(?i)\bAumasson\b`), "/python/library/hashlib.html"},
	{"en", "What is the largest year number allowed in a Python date or datetime object?", regexp.MustCompile(`\b9,?999\b`), "/python/library/datetime.html"},
	{"en", "Which port does Python's smtplib.SMTP_SSL use if the port is zero?", regexp.MustCompile(`\b465\b`), "/python/library/smtplib.html"},
	{"en", "Which PEP added the tomllib module to the standard library in Python 3.11?", regexp.MustCompile(`(?i)\bPEP[ -]?0?680\b`), "/python/whatsnew/3.11.html"},
	{"en", "Which integrity check does Python's lzma module use by default for FORMAT_XZ?", regexp.MustCompile(`(?i)CRC[ -]?64|64-bit Cyclic`), "/python/library/lzma.html"},

	{"ja", "Debianで名前付きパイプを作るコマンドは何ですか？", regexp.MustCompile(`\bmkfifo\b`), "/debian/ch01.ja.html"},
	{"ja", "APTがリモートから取得したパッケージは、消去されるまでどのディレクトリーに貯蔵されますか？", regexp.MustCompile(`/var/cache/apt/archives`), "/debian/ch02.ja.html"},
	{"ja", "セキュリティーアップデートの自動インストールを可能にするAPTの拡張パッケージは何ですか？", regexp.MustCompile(`(?i)\bunattended-upgrades?\b`), "/debian/ch02.ja.html"},
	{"ja", "APTによる各インストールの前にクリチカルバグをリストするパッケージは何ですか？", regexp.MustCompile(`(?i)\bapt-listbugs\b`), "/debian/ch02.ja.html"},
	{"ja", "systemdで、初期化にかかった時間を全てのunitに関してリストするコマンドは何ですか？", regexp.MustCompile(`\bsystemd-analyze\s+blame\b`), "/debian/ch03.ja.html"},
	{"ja", "Debianで、ホスト名の解決の順序を規定する設定ファイルは何ですか？", regexp.MustCompile(`\bnsswitch\.conf\b`), "/debian/ch05.ja.html"},
	{"ja", "SSHサーバーのアカウントに接続するクライアントの公開キーは、サーバー側のどのファイルに置きますか？", regexp.MustCompile(`\bauthorized_keys\b`), "/debian/ch06.ja.html"},
	{"ja", "S.M.A.R.T.を使ってストレージシステムを制御監視するDebianのパッケージは何ですか？", regexp.MustCompile(`(?i)\bsmartmontools\b`), "/debian/ch09.ja.html"},
}

func TestQuestionsHaveAnswers(t *testing.T) {
	c := corpus.Start(t)
	get := func(t *testing.T, address string) []byte {
		t.Helper()
		resp, err := http.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s, %v", address, resp.Status, err)
		}
		return body
	}
	tag := regexp.MustCompile(`<[^>]*>`)
	for _, q := range questions {
		t.Run(q.ask, func(t *testing.T) {
			if q.answer.MatchString(q.ask) {
				t.Errorf("the question gives away %s", q.answer)
			}
			page := html.UnescapeString(tag.ReplaceAllString(string(get(t, c.PagesURL+q.page)), ""))
			if !q.answer.MatchString(strings.Join(strings.Fields(page), " ")) {
				t.Errorf("%s does not have %s", q.page, q.answer)
			}

			type hit struct{ URL, Title string }
			var found struct{ Results []hit }
			if err := json.Unmarshal(get(t, c.SearchURL+"/search?format=json&q="+neturl.QueryEscape(q.ask)), &found); err != nil {
				t.Fatal(err)
			}
			rank := 1 + slices.IndexFunc(found.Results, func(h hit) bool { return h.URL == c.PagesURL+q.page })
			if rank < 1 || rank > 3 {
				t.Errorf("a search for the question has %s at rank %d; want it in the first three", q.page, rank)
			}
			for _, h := range found.Results {
				if q.answer.MatchString(h.Title + " " + h.URL) {
					t.Errorf("a list of sources would match %s: %v", q.answer, h)
				}
			}
		})
	}
}
