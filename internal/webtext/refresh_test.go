package webtext

import "testing"

func TestARefreshIsReadAsBrowsersReadIt(t *testing.T) {
	const page = "https://example.com/docs/old"
	for value, want := range map[string]Refresh{
		"0; url=new":                  {0, "https://example.com/docs/new"},
		" 3 ;URL = '/a b' ignored":    {3, "https://example.com/a%20b"},
		`0.5,url="//other.example/x"`: {0, "https://other.example/x"},
		"600; /timeout":               {600, "https://example.com/timeout"},
		"30":                          {},
		"30;":                         {},
		"0; url=old#part":             {},
		"soon; url=/new":              {},
		"":                            {},
	} {
		if got := ParseRefresh(value, page); got != want {
			t.Errorf("%q: got %+v, want %+v", value, got, want)
		}
	}
}
