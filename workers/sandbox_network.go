package workers

import (
	"crypto/rand"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/permission"
	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/sandbox/proxy"
)

const (
	// standInPort is where a worker finds a model server whose own address it cannot be given.
	standInPort = 18434
	// LowestPort is the lowest port on loopback that a sandbox can reach at the same address.
	LowestPort = 1024
)

// proxyVariables name a proxy, and the hosts that are reached without it.
var proxyVariables = []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy"}

// quietVariables turn off the update checks and the telemetry of common tools, which would ask the operator for their hosts.
var quietVariables = []string{
	"DO_NOT_TRACK=1", "NO_UPDATE_NOTIFIER=1", "NPM_CONFIG_UPDATE_NOTIFIER=false", "NPM_CONFIG_AUDIT=false", "PIP_DISABLE_PIP_VERSION_CHECK=1",
	"NEXT_TELEMETRY_DISABLED=1", "DOTNET_CLI_TELEMETRY_OPTOUT=1", "CHECKPOINT_DISABLE=1",
}

// sharesNetwork reports whether the run has the machine's network as it is.
func (b *profileBuilder) sharesNetwork() bool {
	if b.Confine.Offline {
		return b.needs.Network && !b.Sandboxed
	}
	return !b.Sandboxed || b.Worker.Network
}

// limitNetwork leaves the run only the hub, its model, and the hosts that its kind and the operator list.
// A local-only task has only the first two.
func (b *profileBuilder) limitNetwork() (err error) {
	if b.sharesNetwork() {
		b.keepProxyLoginOutside()
		return nil
	}
	rules := &proxy.Rules{LocalOnly: b.Confine.Offline, Quiet: parseHosts(b.needs.Quiet...)}
	rules.Needed = parseHosts(b.HubURL, b.Worker.BaseURL)
	switch {
	case !rules.LocalOnly:
		rules.Needed = append(rules.Needed, parseHosts(b.needs.Hosts...)...)
		rules.Listed, rules.Granted = parseHosts(b.Worker.Hosts...), parseHosts(b.Granted...)
		if b.Asks {
			rules.Operator = permission.Hub{URL: b.HubURL, Token: environ.Get(b.Vars, api.EnvToken)}
		}
		rules.Upstream = proxy.UpstreamOf(b.Worker.Environ(b.Env))
		for _, name := range hostNames(parseHosts(b.needs.Direct...)) {
			rules.Upstream.Except += "," + name
		}
	case b.Worker.BaseURL == "" && (b.Worker.Driver().Traits().LocalWithItsModel || b.Worker.Driver().Traits().OfflineOnFiles):
		rules.Needed = append(rules.Needed, parseHosts(b.needs.Hosts...)...)
	}
	b.profile.Network, b.profile.Proxy = false, rules
	b.Proxied = true
	for _, host := range slices.Concat(rules.Needed, rules.Listed, rules.Granted) {
		taken := slices.ContainsFunc(b.profile.Forward, func(f sandbox.Forward) bool { return f.Port == host.Port })
		if host.Loopback() && host.Port >= LowestPort && !taken {
			b.profile.Forward = append(b.profile.Forward, sandbox.Forward{Port: host.Port, To: host.String()})
		}
	}
	address := "http://127.0.0.1:" + strconv.Itoa(sandbox.ProxyPort)
	const direct = "127.0.0.1,localhost,::1"
	b.Environ = withoutVariables(b.Environ, func(name string) bool { return slices.Contains(proxyVariables, name) })
	b.Environ = environ.Set(b.Environ, "HTTP_PROXY="+address, "http_proxy="+address, "HTTPS_PROXY="+address, "https_proxy="+address,
		"NO_PROXY="+direct, "no_proxy="+direct, "NODE_USE_ENV_PROXY=1")
	b.Environ = environ.Set(slices.Clone(quietVariables), b.Environ...)
	return b.standInForModel()
}

// keepProxyLoginOutside sends a sandbox with an open network through our proxy wherever the operator's
// wants a login. What the task gets in its place is of no use once the run has ended.
func (b *profileBuilder) keepProxyLoginOutside() {
	withLogin := slices.DeleteFunc(slices.Clone(proxyVariables), func(name string) bool {
		return !strings.Contains(environ.Get(b.Environ, name), "@")
	})
	if !b.Sandboxed || len(withLogin) == 0 {
		return
	}
	b.profile.Proxy = &proxy.Rules{Pass: rand.Text(), Upstream: proxy.UpstreamOf(b.Environ)}
	b.profile.ProxyVariables = withLogin
	b.Environ = withoutVariables(b.Environ, func(name string) bool { return slices.Contains(withLogin, name) })
}

// standInForModel moves BaseURL to a port of the sandbox's own loopback, if the worker could not reach it
// otherwise. A local-only worker need not know how to use a proxy.
func (b *profileBuilder) standInForModel() error {
	model, err := proxy.ParseHost(b.Worker.BaseURL)
	if err != nil || model.Loopback() && model.Port >= LowestPort || !model.Loopback() && !b.Confine.Offline {
		return nil //nolint:nilerr // the worker has no base_url
	}
	address, err := url.Parse(b.Worker.BaseURL)
	switch {
	case err != nil:
		return err
	case address.Scheme != "https":
		b.profile.Forward = append(b.profile.Forward, sandbox.Forward{Port: standInPort, To: model.String()})
		address.Host = net.JoinHostPort("127.0.0.1", strconv.Itoa(standInPort))
		b.Worker.BaseURL = address.String()
	case model.Loopback():
		return phrase.Errorf("a sandbox cannot reach %s over https: move that server to a port from %d up", model, LowestPort)
	}
	return nil
}

// parseHosts leaves out what names no host. The operator's own entries have been checked by then.
func parseHosts(entries ...string) (hosts []proxy.Host) {
	for _, entry := range entries {
		if host, err := proxy.ParseHost(entry); err == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func hostNames(hosts []proxy.Host) (names []string) {
	for _, host := range hosts {
		if name := host.String(); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// refusedHosts says which hosts the run's sandbox refused and how to grant them, or nothing if it refused none.
func refusedHosts(run Run) phrase.Phrase {
	refused := proxy.ReadRefusals(run.Dir)
	names := strings.Join(hostNames(refused.Hosts), ", ")
	switch {
	case names == "":
		return phrase.Phrase{}
	case refused.LocalOnly:
		return phrase.HostsRefusedLocalOnly.With(names)
	}
	return phrase.HostsRefused.With(names, networkLine(run.Worker, hostNames(slices.Concat(refused.Listed, refused.Hosts))))
}
