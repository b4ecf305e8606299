package proxy_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"oyakata/internal/sandbox/proxy"
)

func hosts(t *testing.T, entries ...string) (list []proxy.Host) {
	t.Helper()
	for _, entry := range entries {
		host, err := proxy.ParseHost(entry)
		if err != nil {
			t.Fatal(entry, err)
		}
		list = append(list, host)
	}
	return list
}

// through starts a proxy, and returns its records and a function that gets a URL through it.
func through(t *testing.T, rules proxy.Rules) (records string, get func(string) string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	records = t.TempDir()
	var serving sync.WaitGroup
	serving.Go(func() { proxy.New(rules, records).Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	client := &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()}), DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}}
	return records, func(address string) string {
		response, err := client.Get(address)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.StatusCode, " ", string(body))
	}
}

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "served ", r.Host, r.URL.RequestURI())
})

func TestHostsAreReadAsPeopleWriteThem(t *testing.T) {
	for entry, want := range map[string]string{
		"Example.COM.": "example.com", "*.example.com:8443": "*.example.com:8443", "https://u:p@example.com/v1": "example.com:443",
		"http://[::1]:5432": "[::1]:5432", "::1": "::1",
		"": "", "a b": "", "a/b": "", "a:0": "", "a:": "", "a:70000": "", "ftp://a": "", "fe80::1%eth0": "", "a\x1b[2J": "", "[a-z].com": "",
	} {
		host, err := proxy.ParseHost(entry)
		if host.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %q, %v", entry, host, err)
		}
	}
}

func TestOnlyListedServersAreReached(t *testing.T) {
	plain, secure, other := httptest.NewServer(echo), httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer plain.Close()
	defer secure.Close()
	defer other.Close()
	records, get := through(t, proxy.Rules{Needed: hosts(t, plain.URL), Listed: hosts(t, secure.URL, "*.listed.invalid"), Quiet: hosts(t, "quiet.invalid")})
	for _, c := range [][2]string{
		{plain.URL + "/a?b;c", "/a?b;c"}, {secure.URL, "200 served"}, {other.URL, "403 oyakata's sandbox"},
		{"https://listed.invalid", "Forbidden"}, {"http://listed.invalid", "403"}, {"https://a.listed.invalid:8443", "Forbidden"},
		{"https://a.listed.invalid.other.invalid", "Forbidden"}, {"https://quiet.invalid", "Forbidden"},
	} {
		if got := get(c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%s gave %q", c[0], got)
		}
	}
	want := "[" + other.Listener.Addr().String() + " listed.invalid a.listed.invalid:8443 a.listed.invalid.other.invalid]"
	if got := proxy.ReadRefusals(records); fmt.Sprint(got.Hosts) != want || len(got.Listed) != 2 {
		t.Errorf("got %v", got)
	}
	for i := range 20 {
		get(fmt.Sprintf("http://%d.invalid", i))
	}
	if got := proxy.ReadRefusals(records); len(got.Hosts) != 10 {
		t.Errorf("got %v", got)
	}
}

func TestTheOperatorsProxyIsUsedWithItsPassword(t *testing.T) {
	secure := httptest.NewTLSServer(echo)
	defer secure.Close()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpzZWNyZXQ=":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			echo(w, r)
		default:
			server, _ := net.Dial("tcp", secure.Listener.Addr().String())
			client, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
			_, _ = io.Copy(client, server)
			_ = client.Close()
		}
	}))
	defer upstream.Close()
	for password, want := range map[string][2]string{"secret": {"200 served a.example.invalid", "200 served b.example.invalid"}, "wrong": {"407", "Bad Gateway"}} {
		env := []string{"all_proxy=http://user:" + password + "@" + upstream.Listener.Addr().String()}
		_, get := through(t, proxy.Rules{Listed: hosts(t, "*.example.invalid"), Upstream: proxy.UpstreamOf(env)})
		plain, tunnelled := get("http://a.example.invalid"), get("https://b.example.invalid")
		if !strings.Contains(plain, want[0]) || !strings.Contains(tunnelled, want[1]) {
			t.Errorf("with the password %s: %q and %q", password, plain, tunnelled)
		}
	}
}
