// Package loopback tells the hosts that name this machine from all others.
package loopback

import (
	"net/netip"
	"strings"
)

// IsHost reports whether host, which has no port or brackets, is localhost or a loopback address.
// It looks no name up, since whoever controls a name could point it at this machine.
func IsHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.Zone() == "" && ip.IsLoopback()
}
