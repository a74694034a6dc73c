package egress

import (
	"net/netip"
	"slices"
)

// Public reports whether addr lies on the open internet: not on this machine, a private network, a
// link, or in other special space. An IPv4 address that is wrapped in an IPv6 one is judged as itself.
func Public(addr netip.Addr) bool {
	addr = unwrap(addr)
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return false
	}
	if addr.Is6() {
		// All that is routed lies in the first; the second holds Teredo, which wraps IPv4 out of sight.
		return in(addr, "2000::/3") && !in(addr, "2001::/23")
	}
	return !in(addr, "0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4")
}

// Admits is the address rule. It reports whether a name that is allowed may lead to addr: either addr
// is [Public], or one of the patterns that the person wrote is that very address or, for loopback, localhost.
func Admits(patterns []Host, addr netip.AddrPort) bool {
	return Public(addr.Addr()) || Rules{Hosts: patterns}.Names(Host{Name: addr.Addr().Unmap().String(), Port: addr.Port()})
}

func unwrap(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("").Unmap()
	bytes := addr.As16()
	switch {
	case in(addr, "64:ff9b::/96"): // NAT64
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case in(addr, "2002::/16"): // 6to4
		return netip.AddrFrom4([4]byte(bytes[2:]))
	}
	return addr
}

func in(addr netip.Addr, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return netip.MustParsePrefix(p).Contains(addr) })
}
