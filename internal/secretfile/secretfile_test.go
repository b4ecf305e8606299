package secretfile

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func keepsOwn(name string) bool { return name == "OWN_API_KEY" }

func TestSecretsAreMaskedAndTheFileStillParses(t *testing.T) {
	for content, want := range map[string]string{
		"export STRIPE_KEY=sk_live_1\r\nPORT=3000\r\n":                   "export STRIPE_KEY=AAAAAAAAA\r\nPORT=3000\r\n",
		"\ufeffDB_PASS='p@ss wörd' # mine":                               "\ufeffDB_PASS='AAAA AAAA' # mine",
		`DB_PASSWORD="#Hunter"`:                                          `DB_PASSWORD="AAAAAAA"`,
		"DB_PASS=12#ab":                                                  "DB_PASS=AAAAA",
		`API_KEYS=["ab", "c"]`:                                           `API_KEYS=["AA", "A"]`,
		"# OLD_TOKEN=abc":                                                "# OLD_TOKEN=AAA",
		"PGPASSWORD=123456\nDB_PASSWORD_PROD=x":                          "PGPASSWORD=AAAAAA\nDB_PASSWORD_PROD=A",
		"SECRET=\"two\nlines\"\nA=b":                                     "SECRET=\"AAA\nAAAAA\"\nA=b",
		"APP_KEY=base64:Zm9v+g==":                                        "APP_KEY=base64:AAAAAA==",
		"DATABASE_URL=postgres://app:s3c@ret@localhost/db":               "DATABASE_URL=postgres://app:AAAAAAA@localhost/db",
		"DB=Server=db;Password=hunter2;Port=1":                           "DB=Server=db;Password=AAAAAAA;Port=1",
		"HOOK=https://chat.example/T1/a1b2c3d4e5f6g7h8i9":                "HOOK=https://chat.example/T1/AAAAAAAAAAAAAAAAAA",
		"https://me:hunter2@git.example":                                 "https://me:AAAAAAA@git.example",
		"//registry.example/:_authToken=npm_x":                           "//registry.example/:_authToken=AAAAA",
		"machine a.example login me password hunter2":                    "machine a.example login me password AAAAAAA",
		"0123456789abcdef0123456789abcdef\n":                             strings.Repeat("A", 32) + "\n",
		`{"web":{"clientSecret":"a\"b","id":"me"}}`:                      `{"web":{"clientSecret":"A\"A","id":"me"}}`,
		`{"port":1,"secret":"ab"}`:                                       `{"port":1,"secret":"AA"}`,
		"db:\n  password: hunter2\n":                                     "db:\n  password: AAAAAAA\n",
		"-----BEGIN PRIVATE KEY-----\nab/c\n-----END PRIVATE KEY-----\n": "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n",
		"K\x00E\x00Y\x00=\x00s\x00":                                      "",
		"KEY=" + strings.Repeat("s", maxSize):                            "",
	} {
		if got := Mask(content, keepsOwn); got != want {
			t.Errorf("%.80q became %q, not %q", content, got, want)
		}
	}
}

func TestPlainSettingsAreKept(t *testing.T) {
	for _, content := range []string{
		"OWN_API_KEY=a1b2c3d4e5f6g7h8i9", "NODE_ENV=development", "AUTHOR=me", "KEYCLOAK_REALM=shop", "API_KEY=\nA=b", "USE_AUTH=true # why",
		"TOKEN_LIMIT=100000", "MAX_TOKENS=4096", "TOKEN_EXPIRE_MINUTES=1440", "AUTH_PORT=8080", "API_KEY= # none", "KEY_FILE=certs/dev.key", "AUTH_URL=http://localhost:3000/api/auth", "TOKEN=${OTHER}", "MODEL=coder-3-5-20241022",
		"# \x93\xfa\x96\x7b\nA=b", "-----BEGIN CERTIFICATE-----\na1b2c3d4e5f6g7h8i9\n-----END CERTIFICATE-----",
	} {
		if got := Mask(content, keepsOwn); got != content {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func TestOnlyWhatIsKeptOutOfGitIsFound(t *testing.T) {
	top, _ := filepath.EvalSymlinks(t.TempDir())
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	expect := func(script string, want map[string]bool) {
		t.Helper()
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = top, env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if got, err := Find(t.Context(), top, env); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	expect(`mkdir -p 'apps/[web]' node_modules/x private; touch .env .env.example 'apps/[web]/.env.local' node_modules/x/.env new.key private/id_rsa private/real private/notes.txt
		ln -s private/real .envrc; ln -s /etc/passwd .env.outside`,
		map[string]bool{".env": false, "apps/[web]/.env.local": false, "private/real": false})
	expect(`git init -q ..; echo '*' > ../.gitignore`, map[string]bool{".env": false, "apps/[web]/.env.local": false, "private/real": false})
	expect(`git init -q; printf 'private/\n.env.local\n' > .gitignore; touch .env.development private/forced.key; git add -f .env.development private/forced.key`,
		map[string]bool{".env": false, "apps/[web]/.env.local": true, "private/real": true, "private/id_rsa": true})
}
