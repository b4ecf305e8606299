package workers

import "oyakata/internal/text"

// listPrices are the vendors' prices in dollars for a million tokens, as of December 2026. They are from the
// price file of LiteLLM 1.115.1, except those of claude-opus-5-6 and claude-sonnet-5-6, which are the rates of
// Claude Code 2.1.358's own estimate. Surcharges for very long prompts and for writing to a cache are left out.
var listPrices = map[string]struct{ input, output, cached float64 }{
	"claude-fable-5-2":  {8, 40, 0.2},
	"claude-fable-5-1":  {10, 50, 0.25},
	"claude-fable-5":    {10, 50, 1},
	"claude-opus-5-6":   {4, 20, 0.2},
	"claude-opus-5-5":   {4, 20, 0.2},
	"claude-opus-5":     {5, 25, 0.5},
	"claude-opus-4-8":   {5, 25, 0.5},
	"claude-opus-4-7":   {5, 25, 0.5},
	"claude-opus-4-6":   {5, 25, 0.5},
	"claude-sonnet-5-6": {2, 10, 0.1},
	"claude-sonnet-5-5": {2, 10, 0.1},
	"claude-sonnet-5":   {2, 10, 0.2},
	"claude-sonnet-4-6": {3, 15, 0.3},
	"claude-sonnet-4-5": {3, 15, 0.3},
	"claude-haiku-5-5":  {0.1, 0.5, 0.01},
	"claude-haiku-4-5":  {1, 5, 0.1},

	"gpt-6.3-astra": {8, 40, 0.4},
	"gpt-6.2-astra": {8, 40, 0.4},
	"gpt-6.2-sol":   {2, 10, 0.1},
	"gpt-6.1-sol":   {2, 10, 0.1},
	"gpt-6.1-terra": {1, 5, 0.05},
	"gpt-6-astra":   {10, 50, 1},
	"gpt-6-sol":     {2, 10, 0.2},
	"gpt-6-luna":    {0.1, 0.5, 0.01},
	"gpt-5.6-sol":   {5, 30, 0.5},
	"gpt-5.6-terra": {2, 12, 0.2},
	"gpt-5.6-luna":  {0.2, 1.2, 0.02},
	"gpt-5.5":       {5, 30, 0.5},

	"gemini-4-carbon":                    {4, 20, 0.2},
	"gemini-4-neon":                      {3, 15, 0.15},
	"gemini-4-hydrogen":                  {1.5, 7.5, 0.075},
	"gemini-3.8-flash":                   {0.75, 3.75, 0.075},
	"gemini-3.5-flash":                   {1.5, 9, 0.15},
	"gemini-3.5-flash-lite":              {0.3, 2.5, 0.03},
	"gemini-3.1-pro-preview":             {2, 12, 0.2},
	"gemini-3.1-pro-preview-customtools": {2, 12, 0.2},
	"gemini-3.1-flash-lite":              {0.25, 1.5, 0.025},
	"gemini-3-flash-preview":             {0.5, 3, 0.05},
	"gemini-2.5-pro":                     {1.25, 10, 0.125},
	"gemini-2.5-flash":                   {0.3, 2.5, 0.03},
	"gemini-2.5-flash-lite":              {0.1, 0.4, 0.01},
	"gemini-3-pro-preview":               {2, 12, 0.2},

	"qwen3.8-max":   {2, 6, 0.25},
	"qwen3.8-flash": {0.15, 0.47, 0.016},
	"qwen3.7-max":   {2.5, 7.5, 0.5},
	"qwen3.7-plus":  {0.4, 1.6, 0.08},
	"qwen3.6-plus":  {0.5, 3, 0.5},
	"qwen3.5-plus":  {0.4, 2.4, 0.4},
}

// modelVariant matches what may follow a model's name without changing its price: a date, or Claude's mark for
// a long window.
var modelVariant = text.Regexp(`(-\d{8}|-\d{4}-\d\d-\d\d)?(\[1m\])?$`)

// listPrice returns the vendor's price for a model, if the table has one.
func listPrice(model string) (price Price, known bool) {
	listed, known := listPrices[modelVariant().ReplaceAllString(model, "")]
	return Price{Input: listed.input, Output: listed.output, Cached: &listed.cached}, known
}
