package sandbox

import (
	"net/netip"
	"sync"
)

// specialRanges follows IANA's registries of special-purpose addresses. IPv6 needs only the
// exceptions within 2000::/3, since nothing outside it is public.
var specialRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, s := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "224.0.0.0/3",
		"168.63.129.16/32", // Azure's host agent, a local service at a public number
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	} {
		ranges = append(ranges, netip.MustParsePrefix(s))
	}
	return ranges
})

// PublicAddress reports whether a is an ordinary address on the internet. An IPv4-mapped or NAT64
// address is judged by the IPv4 address in it; 6to4 and Teredo are never public.
func PublicAddress(a netip.Addr) bool {
	if !a.IsValid() || a.Zone() != "" {
		return false
	}
	a = a.Unmap()
	b := a.As16()
	if [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} {
		a = netip.AddrFrom4([4]byte(b[12:]))
	}
	if a.Is6() && b[0]&0xe0 != 0x20 {
		return false
	}
	for _, p := range specialRanges() {
		if p.Contains(a) {
			return false
		}
	}
	return true
}
