package config

import (
	"net"
	"time"

	"oyakata/internal/yamlfile"
)

func readCluster(n yamlfile.Node) *Cluster {
	m := n.Mapping("listen", "url", "credentials", "lease", "nodes")
	if !n.IsMapping() {
		return nil
	}
	listen, address, credentials := m.Get("listen"), m.Get("url"), m.Get("credentials")
	c := &Cluster{
		Listen:      listen.Code(),
		URL:         address.URL("nats", "tls", "ws", "wss"),
		Credentials: credentials.Code(),
		Lease:       m.Get("lease").Duration(2*time.Minute, 2*time.Second, maxTimeout),
	}
	if nodes := m.Get("nodes"); nodes.IsList() {
		nodes.Errorf(`expected "name: {locality: local}" lines, not a list`)
	} else {
		for _, e := range nodes.Entries(yamlfile.Fold) {
			if readLocality(e.Value.Mapping("locality").Get("locality")) == "local" {
				c.LocalNodes = append(c.LocalNodes, yamlfile.Fold(e.Key))
			}
		}
	}
	if listen.Present() == address.Present() {
		n.Errorf("give either listen, to accept nodes here, or url, to use an existing NATS cluster")
	} else if credentials.Present() && !address.Present() {
		credentials.Errorf("this applies only with url: remove it")
	}
	if _, port, err := net.SplitHostPort(c.Listen); c.Listen != "" && (err != nil || !yamlfile.ValidPort(port)) {
		listen.Errorf("%s is not an address: write it like 127.0.0.1:4222", yamlfile.Quote(c.Listen))
	}
	return c
}
