package policy

import "testing"

var somewhere = baseDirs{root: "/home/u/my [app]", home: "/home/u"}

func checkPaths(t *testing.T, match func(pattern, s string) bool, cases map[string][2][]string) {
	t.Helper()
	for pattern, sides := range cases {
		for side, texts := range sides {
			for _, s := range texts {
				if want := side == 0; match(pattern, s) != want {
					t.Errorf("%s and %q: want %v", pattern, s, want)
				}
			}
		}
	}
}

func TestAPatternCoversWhatLiesUnderItsMatches(t *testing.T) {
	checkPaths(t, somewhere.covers, map[string][2][]string{
		"data/customers/**": {
			{"data/customers", "./data/customers/a/b", "/home/u/my [app]/data/customers/a", "~/my [app]/data/customers/", "x/../data/customers/a", "../my [app]/data/customers"},
			{"", ".", "data", "data/customers_old/a", "other/data/customers", "data/customers/../a", "/data/customers"},
		},
		"./data/*/raw":                {{"data/a/raw/b"}, {"data/a", "data/a/b/raw"}},
		"**/*.{csv,tsv}":              {{"a.csv", "a/b.tsv"}, {"a.go", "../a.csv", "."}},
		"~/private":                   {{"../private/a", "/home/u/private"}, {"private"}},
		"../shared/**":                {{"~/shared/a"}, {"shared/a"}},
		"/home/u/my [app]/data/*.csv": {{"data/a.csv"}, {"data/a.go"}},
		"/home/*/my*/data":            {{"data/a"}, {"src"}},
		"**":                          {{".", "a"}, {".."}},
		"データ/**":                      {{"テ\u3099ータ/a"}, {"テータ/a"}},
		"テ\u3099ータ":                   {{"データ/a"}, nil},
	})
}

func TestTextNamesAPath(t *testing.T) {
	checkPaths(t, somewhere.mentions, map[string][2][]string{
		"data/customers/**": {
			{
				"read data/customers.", `"data/customers/a b.csv"`, "`./data/customers`", "[x](data/customers/a.csv)", "[data/customers]", "data/customers:12", "@data/customers",
				"--in=data/customers", "wc <data/customers/a", "file:///home/u/my%20%5Bapp%5D/data/customers/a", `data\customers\a.csv`, "ｄａｔａ／ｃｕｓｔｏｍｅｒｓ",
				"see /home/u/my [app]/data/customers/a now", `cat ~/my\ [app]/data/customers`, "data/customers/名簿.csvを要約して", "まずdata/customersを見て", "「data/customers」",
				"src/../data/customers", "data/*/a.csv", "data/cust*", "data/**/*.csv", "data/{x,customers}/a", "data/[bc]ustomers", "**data/customers**", "a.go,data/customers",
				"is it data/customers?", "a/b.csvとdata/customers/cを比べて", "$PWD/data/customers", "*/customers/*", `in data\customers\ now`,
			},
			{
				"data/customers_old", "other/data/customers", "data", ".", "data/", "mydata/customers", "data/customers.md", "our customers", "data/customers/../a", "data/prod*",
				"* item", "**bold**", "**/*.go", "2 * 3", "https://example.com/data/customers", "他/data/customers", "/* data */", "",
			},
		},
		"data/顧客/**":       {{"このdata/顧客を要約", "data/顧客フォルダ"}, {"data/顧客名簿", "顧客"}},
		"顧客名簿/**":          {{"この顧客名簿/a.csvを", "顧客名簿を見て"}, {"旧顧客名簿/a"}},
		"My Data/HR (old)": {{"open My Data/HR (old)/a.csv now", `My\ Data/HR\ \(old\)`}, {"My Data", "My Data/HR"}},
		"data/*.csv":       {{`"data/a b.csv"`, `data/a\ b.csv`, "data/名簿.csvを", "data/*"}, {"data/a.go", "data/*.go", "data/a and b.csv"}},
		"**/*.{csv,tsv}":   {{"see a/b.tsv.", "*.csv"}, {"*emphasis*", "src/*", "csv", "*.go"}},
		"~/private/**":     {{"/home/u/private/a", "$HOME/private", "../private"}, {"private", "~"}},
		".env":             {{"cat .env", ".envを見て"}, {".env.example", "process.env"}},
	})
}

func BenchmarkCovers(b *testing.B) {
	for _, pattern := range []string{"data/customers/**", "**/*.csv"} {
		b.Run(pattern, func(b *testing.B) {
			for b.Loop() {
				somewhere.covers(pattern, "cmd/internal/terminal/menu/model.go")
			}
		})
	}
}
