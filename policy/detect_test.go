package policy

import (
	"strings"
	"testing"
)

func TestDetectors(t *testing.T) {
	const random = "q8Zr3LmX0vTb7KdW2nYc5HsJ9pGf4AeU1oRi6NwB"
	for detector, texts := range map[string]struct{ found, passed []string }{
		"my_number": {
			[]string{
				"123456789018", "1234 5678 9018", "1234-5678-9018", "番号は１２３４５６７８９０１８です", "１２３４ー５６７８ー９０１８", "１２３４　５６７８　９０１８",
				"7,山田,123456789018,1980", "1234\u200b56789018", "①123456789018", "No.123456789018.", "2026-04-01 1234 5678 9018 2026-04-02",
			},
			[]string{
				"123456789012", "9123456789018", "1234567890181", "1234 5678 9018 3456", "3456 1234 5678 9018", "3456-1234-5678-9018",
				"550e8400-e29b-41d4-a716-123456789018", "ab123456789018cd", "ab123456789018", "0.123456789018", "000000000000", "1234,5678,9018",
			},
		},
		"card": {
			[]string{
				"4111111111111111", "4111 1111 1111 1111 12/29", "4111 1111 1111 1111 123", "5555-5555-5555-4444", "3782 822463 10005", "30569309025904",
				"カードは３５３０−１１１３−３３３０−００００で", "1,6011111111111117,x", "2223003122003222", "4222222222222", "6205500000000000004",
			},
			[]string{"4111111111111112", "1111111111111117", "94111111111111111", "f4111111111111111e", "41111111-1111-1111-8111-111111111111", "0.4111111111111111", "4111 1111 1111 1111 1111 1111"},
		},
		"phone": {
			[]string{
				"03-1234-5678", "電話は０９０ー１２３４ー５６７８まで", "09012345678", "090 1234 5678", "(03) 1234-5678", "03(1234)5678", "0120-123-456", "TEL03-1234-5678",
				"+81-90-1234-5678", "+81 (0)3 1234 5678", "+819012345678", "+44 20 7946 0958", "+33 1 23 45 67 89", "+14155552671", "(415) 555-2671",
				"415-555-2671", "1-800-555-0199", "415.555.2671", "名前,電話\n山田,0312345678", "phone: 4155552671", "①090-1234-5678", "090-12345678",
			},
			[]string{
				"2026-04-01", "01-02-2026 10:30", "2026-04-01T09:30:00+09:00", "v1.20.3", "192.168.100.200", "+192.168.100.200", "1766653468", "1766653468123", "order 0312345678",
				"+2026-04-01 10:00", "+1766653468", "+3.14159265358", "1.0.0+20260401123", "978-4-06-519981-0", "100-0001", "200 300 4000", "0.09012345678",
				"550e8400-0123-4567-8901-446655440000", "0123 4567 8901 2345", "tell me about 4155552671",
			},
		},
		"email": {
			[]string{"taro@example.co.jp", "連絡はtaro.y+a@example.comまで", "ｔａｒｏ＠ｅｘａｍｐｌｅ．ｃｏｍ", "<a@163.com>.", "mailto:A@EXAMPLE.ORG", "1,a@corp.local,2", "a@example.co.za"},
			[]string{
				"git@github.com:a/b.git", "deploy@example.com:apps/x", "ssh://me@example.com/x", "react@18.2.0", "x@1.0.0-alpha.dev", "@app.route", "+@pytest.mark.id",
				`"x\n@app.post"`, "icon@2x.png", "actions/checkout@v4", "root@localhost", "a@b.shape",
			},
		},
		"secret": {
			[]string{
				"-----BEGIN RSA PRIVATE" + " KEY-----\n" + random, "ghp_" + random, "鍵はAKIA" + strings.ToUpper(random[:16]) + "です", "sk-ant-" + random, "AIza" + random,
				"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + random, "postgres://app:hunter2@db/x", "password = " + random[:12], `"apiKey": "` + random + `"`,
				"DB_PASSWORD='Tr0ub4dor&3'", "パスワードは" + random[:10] + "です", "Authorization: Bearer " + random, "token: 9f86d081884c7d659a2feaa0c55ad015",
			},
			[]string{
				"-----BEGIN PUBLIC KEY-----\n" + random, "-----BEGIN PRIVATE" + " KEY-----\n...\n", "ghp_" + strings.Repeat("x", 36), "AKIAIOSFODNN7" + "EXAMPLE", "task-" + random,
				"postgres://user:password@db/x", "postgres://u:${DB_PASS}@db", "https://u:$TOKEN@host", "http://localhost:8080/a@b", "password = os.Getenv(\"P4SS\")",
				"password = cfg.S3.Key2", "password: <your-password>", `password = "${DB_PASSWORD_2}"`, "password = base64Password", "token = $GITHUB_TOKEN",
				"secret: my-tls-secret-v2", "password: changeme123!", "max_token = 12345678", "Bearer authentication-scheme-name",
			},
		},
	} {
		for _, text := range texts.found {
			if !detects(detector, normalise(text)) {
				t.Errorf("%s misses %q", detector, text)
			}
		}
		for _, text := range texts.passed {
			if detects(detector, normalise(text)) {
				t.Errorf("%s finds something in %q", detector, text)
			}
		}
	}
}

func TestNormalisingKeepsLongVowels(t *testing.T) {
	if got := normalise("ｻｰﾊﾞｰ\u00ad：ＥＭＰ１２ー３４–５\ufe0f"); got != "サーバー:EMP12-34-5" {
		t.Errorf("got %q", got)
	}
}

func FuzzFindingNeverPanics(f *testing.F) {
	for _, seed := range []string{"+81 (0)3 1234 5678", "1234 5678 9", "a@b.co:", "password='", "eyJ.eyJ", "「data/{a,b}/*を\xff", "file://%ff\\ **"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, detector := range []string{"email", "phone", "my_number", "card", "secret"} {
			detects(detector, normalise(text))
		}
		somewhere.mentions(text, text)
		if !somewhere.mentions("data/customers/**", text+"\n./data/customers/a.csv") {
			t.Errorf("%q hides the path after it", text)
		}
	})
}

// BenchmarkMebibytePrompt runs every detector, and one pattern, on text in which they find nothing.
func BenchmarkMebibytePrompt(b *testing.B) {
	for name, unit := range map[string]string{
		"code":     "if token := m[i].Get(\"src/a/*.go\"); n > 1024 { return x@y, *p } // 2026-04-01\n",
		"japanese": "顧客の一覧をother/customersから読み、１２件ずつ要約してください。",
		"digits":   "1 0 22 333 ",
		"keywords": "token=aaaa@",
		"unbroken": "あcustomersX",
	} {
		text := strings.Repeat(unit, 1<<20/len(unit))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, detector := range []string{"email", "phone", "my_number", "card", "secret"} {
					if detects(detector, normalise(text)) {
						b.Fatal(detector)
					}
				}
			}
		})
		b.Run(name+"-names", func(b *testing.B) {
			for b.Loop() {
				if somewhere.mentions("data/customers/**", text) {
					b.Fatal("named")
				}
			}
		})
	}
}
