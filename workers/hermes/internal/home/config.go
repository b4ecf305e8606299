package home

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

const (
	configName = "config.yaml"
	maxFile    = 1 << 20 // of any file that people edit
)

//go:embed config.yaml
var configTemplate string

// Load reads config.yaml. Without one it returns the defaults and writes nothing. One that cannot
// be parsed is backed up and regenerated; another program's gives ErrForeign. Warnings are in
// language, or in the file's own if that is empty. Even with an error, the Language that it returns
// is the best one to report it in.
func (h Home) Load(language string, warn func(string)) (s Settings, found bool, err error) {
	c, err := h.readConfig()
	if c == nil {
		return Defaults(), false, err
	}
	if c.broken != nil {
		s = Defaults()
		s.Language = c.language()
		if c.undecodable {
			return s, true, mistakes(h.Config(), c.broken)
		}
		backup, err := h.replaceConfig(c.raw, s.Language)
		if err != nil {
			return s, true, errors.Join(mistakes(h.Config(), c.broken), err)
		}
		warn(phrase.HermesConfigRegenerated.In(cmp.Or(language, s.Language), c.broken, h.Config(), backup))
		return s, true, nil
	}
	s, warnings := readSettings(c.file.Root())
	for _, w := range warnings {
		warn(w.In(cmp.Or(language, s.Language)))
	}
	if err := c.file.Err(); err != nil {
		return s, true, mistakes(h.Config(), err)
	}
	return s, true, nil
}

// Reset puts the defaults in config.yaml, and returns where the old file is kept, if there was one.
func (h Home) Reset() (backup string, err error) {
	c, err := h.readConfig()
	if err != nil {
		return "", err
	}
	if c == nil {
		return "", h.writeConfig(Defaults().Language)
	}
	return h.replaceConfig(c.raw, Defaults().Language)
}

// Language is the language that config.yaml asks for, as far as can be told without changing it.
func (h Home) Language() string { return h.peek().Language }

// peek reads what it can of config.yaml, and reports nothing.
func (h Home) peek() Settings {
	s := Defaults()
	if c, _ := h.readConfig(); c != nil && c.broken != nil {
		s.Language = c.language()
	} else if c != nil {
		s, _ = readSettings(c.file.Root())
	}
	return s
}

// config is a config.yaml of ours, parsed or not.
type config struct {
	raw         []byte
	lines       []string
	file        *yamlfile.File
	broken      error // why the file does not parse
	undecodable bool  // the reason is its encoding
}

// readConfig returns nil when there is no file, or an error.
func (h Home) readConfig() (*config, error) {
	if _, err := os.Stat(h.Config()); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	raw, err := yamlfile.Read(h.Config(), maxFile)
	if err != nil {
		return nil, mistakes(h.Config(), err)
	}
	c := &config{raw: raw, file: yamlfile.Parse(configName, raw)}
	content, err := yamlfile.Decode(raw)
	if err != nil {
		content, c.undecodable = string(raw), true
	}
	c.lines = strings.Split(content, "\n")
	root := c.file.Root()
	if !root.IsMapping() {
		root.Entries(foldKey) // records what is there instead
		c.broken = c.file.Err()
	}
	if c.foreign() {
		return nil, Refuse(phrase.HermesForeignConfig, h.Config()).because(ErrForeign)
	}
	return c, nil
}

// foreign judges by the top-level keys. Another agent also keeps a ~/.hermes/config.yaml, and it
// has browser and logging too, so those say nothing.
func (c *config) foreign() bool {
	var keys []string
	if c.broken == nil {
		for _, e := range c.file.Root().Entries(foldKey) {
			keys = append(keys, e.Key)
		}
	} else {
		for _, line := range c.lines {
			keys = append(keys, yamlfile.LineKey(line))
		}
	}
	known := []string{"model", "toolsets", "terminal", "agent", "memory", "providers", "compression", "display",
		"skills", "delegation", "mcp_servers", "platform_toolsets", "_config_version"}
	var ours, misspelt, theirs, others int
	for _, key := range keys {
		switch key = foldKey(key); {
		case key == "", key == "browser", key == "logging":
		case slices.Contains(known, key):
			theirs++
		case slices.Contains(topKeys, key):
			ours++
		case yamlfile.Suggest(key, topKeys) != "":
			misspelt++
		default:
			others++
		}
	}
	if theirs > 0 || ours > 0 {
		return theirs > ours
	}
	// A stray line in a file that does not parse is no evidence of an owner.
	return others > misspelt && (others >= 3 || c.broken == nil)
}

// language finds the language line of a file that does not parse.
func (c *config) language() string {
	language := Defaults().Language
	for _, line := range c.lines {
		if foldKey(yamlfile.LineKey(line)) == "language" {
			language = yamlfile.Parse("", []byte(line)).Root().Mapping("language").Get("language").Enum(language, languages...)
		}
	}
	return language
}

func (h Home) replaceConfig(old []byte, language string) (backup string, err error) {
	for n := 1; ; n++ {
		if backup = h.Config() + ".bak"; n > 1 {
			backup += "." + strconv.Itoa(n)
		}
		if err = claim(backup); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err == nil {
		err = WriteFile(backup, old, fileMode)
	}
	if err != nil {
		return "", fmt.Errorf("cannot back up %s, so it is unchanged: %w", h.Config(), err)
	}
	return backup, h.writeConfig(language)
}

func (h Home) writeConfig(language string) error {
	base := filepath.ToSlash(string(h))
	if usual, err := Locate("", os.Environ()); err == nil && usual == h {
		base = defaultHome
	}
	content := strings.NewReplacer(
		`language: "ja"`, "language: "+strconv.Quote(language),
		`"~/.hermes/log"`, strconv.Quote(base+"/log"),
		`"~/.hermes/debug_log"`, strconv.Quote(base+"/debug_log"),
	).Replace(configTemplate)
	return WriteFile(h.Config(), []byte(content), fileMode)
}
