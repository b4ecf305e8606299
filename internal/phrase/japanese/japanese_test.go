package japanese_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"oyakata/internal/phrase"
	"oyakata/internal/phrase/japanese"
)

var (
	verb          = regexp.MustCompile(`%[^%a-zA-Z]*[a-zA-Z%]`)
	englishWord   = regexp.MustCompile(`[A-Za-z]{2,}`)
	japaneseWords = regexp.MustCompile(`[\p{Hiragana}\p{Katakana}\p{Han}（]`)
	command       = regexp.MustCompile("`(oyakata|ollama|lms) [a-z]+")
)

type listedPackage struct {
	ImportPath, Dir, Export string
	GoFiles, CgoFiles       []string
}

// programPackages lists the packages of the programs, and all that they import.
func programPackages(t *testing.T) (all []listedPackage) {
	args := []string{"list", "-export", "-deps", "-json=ImportPath,Dir,Export,GoFiles,CgoFiles"}
	// With this test's own flags, the packages have been compiled already.
	built, _ := debug.ReadBuildInfo()
	for _, setting := range built.Settings {
		if setting.Key == "-race" || setting.Key == "-gcflags" {
			args = append(args, setting.Key+"="+setting.Value)
		}
	}
	out, err := exec.Command("go", append(args, "oyakata/cmd/oyakata", "oyakata/cmd/hermes")...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

// source is what the programs' code says, by where it says it.
type source struct {
	files     *token.FileSet
	entries   map[string]token.Pos // the English that is given to the catalogue
	constants map[string]bool      // every string
}

func readSource(t *testing.T) source {
	s := source{token.NewFileSet(), map[string]token.Pos{}, map[string]bool{}}
	packages := programPackages(t)
	compiled := importer.ForCompiler(s.files, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(packages[slices.IndexFunc(packages, func(p listedPackage) bool { return p.ImportPath == path })].Export)
	})
	for _, p := range packages {
		if !strings.HasPrefix(p.ImportPath, "oyakata/") || strings.HasSuffix(p.ImportPath, "/japanese") {
			continue
		}
		var files []*ast.File
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
			file, err := parser.ParseFile(s.files, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		if _, err := (&types.Config{Importer: compiled, FakeImportC: true}).Check(p.ImportPath, s.files, files, info); err != nil {
			t.Fatal(err)
		}
		s.collect(info)
	}
	return s
}

// collect finds the constants that are of a type with words of its own, or that go to a parameter named english.
func (s source) collect(info *types.Info) {
	stringOf := func(e ast.Expr) (string, bool) {
		if value := info.Types[e].Value; value != nil && value.Kind() == constant.String {
			return constant.StringVal(value), true
		}
		return "", false
	}
	for e, typed := range info.Types {
		if value, ok := stringOf(e); ok {
			s.constants[value] = true
			if isEnglishName(typed.Type) {
				s.entries[phrase.Fixed(value).Words().Format] = e.Pos()
			}
		}
		call, isCall := e.(*ast.CallExpr)
		if !isCall {
			continue
		}
		function, isFunction := info.Types[call.Fun].Type.(*types.Signature)
		for i := 0; isFunction && i < min(function.Params().Len(), len(call.Args)); i++ {
			switch value, ok := stringOf(call.Args[i]); {
			case ok && function.Params().At(i).Name() == "english":
				s.entries[value] = e.Pos()
			case ok && function.Params().At(i).Name() == "noun":
				s.entries["%d "+value], s.entries["%d "+value+"s"] = e.Pos(), e.Pos()
			}
		}
	}
}

// isEnglishName reports whether the values of a type are looked up in the catalogue, as those of phrase.Fixed are.
func isEnglishName(t types.Type) bool {
	words, _, _ := types.LookupFieldOrMethod(t, false, nil, "Words")
	return words != nil && t.String() != "oyakata/internal/phrase.Code" && t.String() != "oyakata/internal/api.Obstacle"
}

func TestAllThatTheProgramsSayHasJapaneseAndNothingElseDoes(t *testing.T) {
	said, translated := readSource(t), maps.Collect(japanese.All())
	if len(said.entries) < 500 {
		t.Fatalf("only %d entries were found in the source", len(said.entries))
	}
	for english, where := range said.entries {
		if translated[english] == "" && englishWord.MatchString(verb.ReplaceAllString(english, " ")) {
			t.Errorf("%s: %q has no Japanese", said.files.Position(where), english)
		}
	}
	for english := range translated {
		if _, isEntry := said.entries[english]; !isEntry && !said.constants[english] {
			t.Errorf("nothing says %q", english)
		}
	}
}

func TestEachTranslationKeepsItsArgumentsAndItsCommands(t *testing.T) {
	seen := map[string]bool{}
	for english, translation := range japanese.All() {
		if seen[english] {
			t.Errorf("%q is translated twice", english)
		}
		seen[english] = true
		if !japaneseWords.MatchString(translation) && englishWord.MatchString(verb.ReplaceAllString(english, " ")) && english != translation {
			t.Errorf("%q is no Japanese", translation)
		}
		p := phrase.Phrase{Format: english}
		for len(p.Args) < 12 && strings.Contains(p.String(), "%!") {
			p.Args = append(p.Args, phrase.Text(fmt.Sprintf("<%d>", len(p.Args))))
		}
		words := p.In(phrase.Japanese)
		for _, kept := range append(phrase.AllIn(phrase.English, p.Args), command.FindAllString(english, -1)...) {
			if !strings.Contains(words, kept) || strings.Contains(words, "%!") {
				t.Errorf("%q has a wrong verb, or lacks %s of %q", words, kept, english)
			}
		}
	}
}
