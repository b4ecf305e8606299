package hub

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"oyakata/cmd/internal/config"
	"oyakata/internal/api"
	"oyakata/internal/statedir"
)

func TestAPolicyApprovedInAFormerEncodingStaysInForce(t *testing.T) {
	const source = "security_policy：\r\n　data_classification:\r\n　　- {type: pii, allowed_workers: [gemma], paths: [名簿/表一.csv]}\r\n"
	for name, former := range map[string]encoding.Encoding{
		"Shift_JIS": japanese.ShiftJIS,
		"UTF-16LE":  unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE":  unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		for _, fileName := range []string{config.FileName, config.MarkdownName} {
			t.Run(name+" "+fileName, func(t *testing.T) {
				raw, err := former.NewEncoder().Bytes([]byte(source))
				if err != nil {
					t.Fatal(err)
				}
				root, state := t.TempDir(), statedir.Dir(t.TempDir())
				file := &api.ConfigFile{Root: root, Path: filepath.Join(root, fileName), Source: raw}
				if err := Approve(state, file); err != nil {
					t.Fatal(err)
				}
				cfg, err := Approved(state)
				if err != nil || len(cfg.Security.Classes) != 1 || !slices.Equal(cfg.Security.Classes[0].Paths, []string{"名簿/表一.csv"}) {
					t.Fatalf("the approved copy gives %+v, %v", cfg, err)
				}

				// The file itself is found and refused. To pass it over would drop its policy.
				if err := os.WriteFile(file.Path, raw, 0o600); err != nil {
					t.Fatal(err)
				}
				_, path, err := config.Find(root, func(string) bool { return false })
				if err != nil {
					t.Fatal(err)
				}
				if _, err := LoadConfig(path); err == nil || !strings.HasPrefix(err.Error(), fileName+":1: ") || !strings.Contains(err.Error(), "save the file as UTF-8") {
					t.Errorf("the file gives %v", err)
				}
			})
		}
	}
}
