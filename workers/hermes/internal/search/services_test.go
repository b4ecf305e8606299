package search

import (
	"net/url"
	"strings"
	"testing"
)

// These replies are written after each service's documentation and other clients, not captured.
const (
	htmlEdition = `<div id="links" class="results">
<div class="result result--ad web-result"><h2><a href="https://shop.example/">Advert</a></h2><a class="result__snippet">Buy</a></div>
<div class="result web-result"><h2><a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fduckduckgo.com%2Fy.js%3Fad_domain%3Dx">Advert</a></h2></div>
<div class="result web-result"><h2><a href="https://b.example/">No snippet</a></h2></div>
<div class="result web-result"><h2><a href="https://duckduckgo.com/y.js?u3=x">Advert</a></h2><a class="result__snippet">Buy</a></div>
<div class="result web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2Fp%3Fx%3D1%2526&amp;rut=f"><b>Go</b> &amp; 日本語</a></h2>
<a class="result__snippet">About
 <b>Go</b></a></div></div>`
	liteEdition = `<table>
<tr class="result-sponsored"><td><a class='result-link' href="https://shop.example/">Advert</a></td></tr>
<tr class="result-sponsored"><td class='result-snippet'>Buy</td></tr>
<tr><td>1.&nbsp;</td><td><a class='result-link' href="https://a.example/">Go</a></td></tr>
<tr><td>&nbsp;</td><td class='result-snippet'>About <b>Go</b></td></tr></table>`
	captcha   = `<form id="challenge-form" action="//duckduckgo.com/anomaly.js"></form>`
	oneResult = `{"results":[{"url":"https://a.example/","title":"Go","content":"About Go","score":0.9}]}`
	noResults = `{"results":[],"unresponsive_engines":[]}`
)

var theHit = Hit{"https://a.example/", "Go"}

func TestRequestsAndResults(t *testing.T) {
	for _, tc := range []struct{ name, reply, request, body, header, value string }{
		{"duckduckgo", liteEdition, "POST /html/", "b=&kl=jp-jp&q=go+%E8%AA%9E", "Content-Type", "application/x-www-form-urlencoded"},
		{"searxng", oneResult, "GET /search?format=json&language=ja&q=go+%E8%AA%9E", "", "Authorization", ""},
		{"tavily", oneResult, "POST /search", `{"include_raw_content":false,"max_results":5,"query":"go 語"}`, "Authorization", "Bearer " + testKey},
		{"perplexity", `{"id":"1","results":[{"url":"https://a.example/","title":"Go","snippet":"About\nGo","date":null}]}`,
			"POST /search", `{"max_results":5,"max_tokens_per_page":512,"query":"go 語"}`, "Authorization", "Bearer " + testKey},
		{"brave", `{"type":"search","web":{"results":[{"url":"https://a.example/","title":"<strong>Go</strong>","description":"About <strong>Go</strong>"}]}}`,
			"GET /res/v1/web/search?count=5&country=JP&q=go+%E8%AA%9E&search_lang=jp", "", "X-Subscription-Token", testKey},
	} {
		t.Run(tc.name, func(t *testing.T) {
			v := serve(t, ok(tc.reply))
			s, _ := searcher(t, tc.name, v)
			wantHits(t, s, " go\n語 ", "ja", theHit)
			r := v.requests()[0]
			same(t, "request", r.Method+" "+r.RequestURI, tc.request)
			same(t, "body", r.body, tc.body)
			same(t, tc.header, r.Header.Get(tc.header), tc.value)
		})
	}
}

func TestNoHits(t *testing.T) {
	for _, tc := range [][2]string{
		{"duckduckgo", `<div id="links"><div class="result result--no-result"><div class="no-results">No  results.</div></div></div>`},
		{"duckduckgo", `<table><tr><td>No more results.</td></tr></table>`},
		{"searxng", noResults}, {"tavily", `{"results":[]}`}, {"perplexity", `{"results":[]}`},
		{"brave", `{"type":"search","query":{"original":"query"}}`},
	} {
		s, _ := searcher(t, tc[0], serve(t, ok(tc[1])))
		wantHits(t, s, "query", "en")
	}
}

func TestServicesErrors(t *testing.T) {
	for _, tc := range []struct {
		name         string
		status       int
		body         string
		blocked      bool
		words        string
		first, again int // the requests for one query, and for the next
	}{
		{"duckduckgo", 200, captcha, true, "CAPTCHA", 2, 0},
		{"duckduckgo", 202, captcha, true, "CAPTCHA", 2, 0},
		{"duckduckgo", 202, "", true, "rate limited", 6, 0},
		{"duckduckgo", 403, "", true, "denied", 2, 0},
		{"duckduckgo", 200, `<div id="links"><article><a href="https://a.example/">Go</a></article></div>`, false, "layout", 2, 2},
		{"duckduckgo", 200, `<title>No results found at DuckDuckGo</title><p>New layout`, false, "layout", 2, 2},
		{"searxng", 403, "<h1>Forbidden</h1>", false, "search.formats", 1, 0},
		{"searxng", 401, "", false, "SEARXNG_PASSWORD", 1, 0},
		{"searxng", 400, `{"error":"No query"}`, false, "No query", 1, 1},
		{"searxng", 429, "Too Many Requests", true, "pass_ip", 1, 0},
		{"searxng", 200, `{"results":[],"unresponsive_engines":[["bing","timeout"]]}`, false, "bing: timeout", 1, 1},
		{"searxng", 200, `{"results":[],"unresponsive_engines":[["google","Suspended: CAPTCHA"]]}`, true, "google", 1, 1},
		{"searxng", 200, "<html>Sign in</html>", false, "search.url", 1, 1},
		{"tavily", 401, `{"detail":{"error":"Invalid API key ` + testKey + `"}}`, false, "check TAVILY_API_KEY", 1, 0},
		{"tavily", 432, `{"detail":{"error":"Over your plan's limit"}}`, true, "plan's limit)", 1, 0},
		{"tavily", 433, `{"detail":{"error":"Over the pay-as-you-go limit"}}`, true, "quota", 1, 0},
		{"tavily", 429, `{"detail":{"error":"Excessive requests"}}`, true, "Excessive", 3, 0},
		{"tavily", 500, `{"detail":{"error":"Internal Server Error"}}`, false, "HTTP 500", 3, 0},
		{"tavily", 200, `{}`, false, "not a list of results", 1, 1},
		{"tavily", 200, `{"results":[{"link":"https://a.example/"}]}`, false, "no result has a web address", 1, 1},
		{"tavily", 200, oneResult + strings.Repeat(" ", maxReply), false, "it is over", 1, 1},
		{"perplexity", 401, "<html>401 Authorization Required</html>", false, "check PERPLEXITY_API_KEY", 1, 0},
		{"perplexity", 401, `{"error":{"message":"Add credits","type":"insufficient_quota","code":401}}`, true, "Add credits", 1, 0},
		{"perplexity", 422, `{"detail":[{"loc":["body"],"msg":"bad"}]}`, false, "HTTP 422", 1, 1},
		{"brave", 422, `{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID","detail":"Invalid token"}}`, false, "check BRAVE_API_KEY", 1, 0},
		{"brave", 422, `{"error":{"code":"VALIDATION","detail":"Unable to validate"}}`, false, "Unable to validate", 1, 1},
		{"brave", 429, `{"error":{"code":"RATE_LIMITED","detail":"Too fast"}}`, true, "Too fast", 3, 0},
		{"brave", 429, `{"error":{"code":"QUOTA_LIMITED"}}`, true, "quota", 1, 0},
		{"brave", 402, `{"error":{"code":"USAGE_LIMIT_EXCEEDED"}}`, true, "quota", 1, 0},
		{"brave", 200, `{}`, false, "web.results", 1, 1},
	} {
		t.Run(tc.name+" "+tc.words, func(t *testing.T) {
			v := serve(t, answer{status: tc.status, body: tc.body})
			s, _ := searcher(t, tc.name, v)
			wantError(t, s, tc.blocked, tc.name+": ", tc.words)
			same(t, "requests", len(v.requests()), tc.first)
			wantError(t, s, tc.blocked, tc.words)
			same(t, "requests for the next query", len(v.requests())-tc.first, tc.again)
		})
	}
}

func TestSearXNGsLimiterIsToldFromAProxy(t *testing.T) {
	for location, limiter := range map[string]bool{"/": true, "/login": false, "/?next=search": false, "https://elsewhere.example/": false} {
		s, _ := searcher(t, "searxng", serve(t, answer{status: 302, header: []string{"Location", location}}))
		if limiter {
			wantError(t, s, true, "pass_ip")
		} else {
			wantError(t, s, false, "the final address")
		}
	}
	s, _ := searcher(t, "searxng", serve(t, answer{status: 429, header: []string{"Retry-After", "3"}}, ok(oneResult)))
	wantHits(t, s, "go", "en", theHit)
}

func TestDuckDuckGoUnwrapsLinksAndDropsAdverts(t *testing.T) {
	s, _ := searcher(t, "duckduckgo", serve(t, ok(htmlEdition)))
	wantHits(t, s, "go", "en", Hit{"https://b.example/", "No snippet"}, Hit{"https://a.example/p?x=1%26", "Go & 日本語"})
}

func TestDuckDuckGoFallsBackToLite(t *testing.T) {
	v := serve(t, ok(captcha), ok(liteEdition))
	s, c := searcher(t, "duckduckgo", v)
	wantHits(t, s, "go", "en", theHit)
	same(t, "path", v.requests()[1].URL.Path, "/lite/")
	same(t, "wait", c.elapsed, duckDuckGo().pace)

	usual, _ := url.Parse(duckDuckGo().address)
	same(t, "usual address", liteAddress(usual).String(), "https://lite.duckduckgo.com/lite/")

	s, _ = searcher(t, "duckduckgo", serve(t, ok(captcha), answer{status: 404}))
	wantError(t, s, true, "CAPTCHA")
}

func TestSearXNGAddressAndCredentials(t *testing.T) {
	v := serve(t, ok(`{"results":[{"url":"https://a.example/","title":"Go","content":"About Go"}],"unresponsive_engines":[["bing","timeout"]]}`))
	for i, tc := range []struct {
		url, path, password string
		env                 []string
	}{
		{v.url + "/searx/", "/searx/search", "from env", []string{"SEARXNG_USER=me", "SEARXNG_PASSWORD=from env"}},
		{strings.Replace(v.url, "//", "//me:inline@", 1) + "/search", "/search", "inline", nil},
	} {
		s, _ := searcherWith(t, Options{Backends: []string{"searxng"}, URL: tc.url, Env: tc.env}, v)
		wantHits(t, s, "go", "en", theHit)
		r := v.requests()[i]
		user, password, _ := r.BasicAuth()
		same(t, "request", r.URL.Path+" "+user+":"+password, tc.path+" me:"+tc.password)
	}
}
