package home

import (
	_ "embed"
	"errors"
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
	configName  = "config.yaml"
	maxFileSize = 1 << 20 // of any file that people edit
)

//go:embed config.yaml
var configTemplate string

// Load reads config.yaml, and reports whether there is one. Without one it returns the defaults and writes
// nothing. A file that cannot be parsed is backed up and regenerated, but one in an unknown encoding is only
// reported, and another program's gives ErrForeign.
// Even with an error, s.Language is the best language to report it in.
func (h Home) Load(warn func(phrase.Phrase)) (s Settings, found bool, err error) {
	c, err := h.readConfig()
	if c == nil {
		return Defaults(), false, err
	}
	if c.parseErr != nil {
		s = Defaults()
		s.Language = c.language()
		if c.undecodable {
			return s, true, fileError(h.Config(), c.parseErr)
		}
		backup, err := h.replaceConfig(c.raw, s.Language)
		if err != nil {
			return s, true, errors.Join(fileError(h.Config(), c.parseErr), err)
		}
		warn(phrase.HermesConfigRegenerated.With(c.parseErr, h.Config(), backup))
		return s, true, nil
	}
	s, warnings := readSettings(c.file.Root())
	for _, w := range warnings {
		warn(w)
	}
	if err := c.file.Err(); err != nil {
		return s, true, fileError(h.Config(), err)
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
func (h Home) Language() string { return h.settingsOrDefaults().Language }

// settingsOrDefaults reads what it can of config.yaml, and uses the defaults for the rest. It reports no
// problems.
func (h Home) settingsOrDefaults() Settings {
	s := Defaults()
	if c, _ := h.readConfig(); c != nil && c.parseErr != nil {
		s.Language = c.language()
	} else if c != nil {
		s, _ = readSettings(c.file.Root())
	}
	return s
}

// config is the content of config.yaml, whether or not it parses.
type config struct {
	raw         []byte
	lines       []string
	file        *yamlfile.File
	parseErr    error // why the file does not parse
	undecodable bool  // the reason is its encoding
}

// readConfig returns nil and no error if there is no config.yaml. A file that does not parse is no error.
func (h Home) readConfig() (*config, error) {
	if _, err := os.Stat(h.Config()); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	raw, err := yamlfile.Read(h.Config(), maxFileSize)
	if err != nil {
		return nil, fileError(h.Config(), err)
	}
	c := &config{raw: raw, file: yamlfile.Parse(configName, raw)}
	content, err := yamlfile.Decode(raw)
	if err != nil {
		c.undecodable = true
		content = string(raw) // its ASCII keys still show whose file it is
	}
	c.lines = strings.Split(content, "\n")
	root := c.file.Root()
	if !root.IsMapping() {
		root.Entries(foldKey) // records an error that says what the file holds instead of a mapping
		c.parseErr = c.file.Err()
	}
	if c.isForeign() {
		return nil, BadInput(phrase.HermesForeignConfig, h.Config()).withCause(ErrForeign)
	}
	return c, nil
}

// isForeign reports whether the file belongs to another program, judging by its top-level keys. Another agent
// also keeps a ~/.hermes/config.yaml. Both have the keys browser and logging, so those are not counted.
func (c *config) isForeign() bool {
	var keys []string
	if c.parseErr == nil {
		for _, e := range c.file.Root().Entries(foldKey) {
			keys = append(keys, e.Key)
		}
	} else {
		for _, line := range c.lines {
			keys = append(keys, yamlfile.LineKey(line))
		}
	}
	foreignKeys := []string{"model", "toolsets", "terminal", "agent", "memory", "providers", "compression", "display",
		"skills", "delegation", "mcp_servers", "platform_toolsets", "_config_version"}
	var ours, misspelt, theirs, others int
	for _, key := range keys {
		key = foldKey(key)
		switch {
		case key == "", key == "browser", key == "logging":
		case slices.Contains(foreignKeys, key):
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
	return others > misspelt && (others >= 3 || c.parseErr == nil)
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

// replaceConfig saves old under the first free name of config.yaml.bak, .bak.2 and so on, and then writes the
// defaults.
func (h Home) replaceConfig(old []byte, language string) (backup string, err error) {
	for n := 1; ; n++ {
		backup = h.Config() + ".bak"
		if n > 1 {
			backup += "." + strconv.Itoa(n)
		}
		if err = createNew(backup); !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err == nil {
		err = WriteFile(backup, old, fileMode)
	}
	if err != nil {
		return "", phrase.Errorf("cannot back up %s, so it is unchanged: %w", h.Config(), err)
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
