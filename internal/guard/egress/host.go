package egress

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Packages is the word that stands for the registries of the user's own toolchains.
const Packages = "packages"

// Host is a destination, or a pattern for several.
type Host struct {
	// Name is a lower-case host name or an IP address. In a pattern it may begin with "*.", which
	// matches every name below the rest.
	Name string
	// Port is 0 in a pattern that matches every port.
	Port uint16
}

// ParseHost parses HOST[:PORT]. An IPv6 address needs brackets only when a port follows.
func ParseHost(s string) (Host, error) {
	var h Host
	name, port, err := net.SplitHostPort(s)
	if err != nil {
		if name = s; strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
			name = s[1 : len(s)-1]
		}
	} else {
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil || n == 0 {
			return Host{}, fmt.Errorf("%q is not HOST[:PORT]: a port is a number from 1 to 65535, and a URL's scheme and path are left out", s)
		}
		h.Port = uint16(n)
	}
	if addr, err := netip.ParseAddr(name); err == nil && addr.Zone() == "" {
		h.Name = addr.Unmap().String()
		return h, nil
	}
	h.Name = strings.ToLower(strings.TrimSuffix(name, "."))
	if !validName(strings.TrimPrefix(h.Name, "*.")) {
		return Host{}, fmt.Errorf("%q is not HOST[:PORT]: write a name such as example.com or *.example.com, or an IP address", s)
	}
	return h, nil
}

// validName refuses a last label that is a number: resolvers read 0x7f.1 and 2130706433 as addresses.
func validName(name string) bool {
	labels := strings.Split(name, ".")
	return len(name) <= 253 && !slices.ContainsFunc(labels, func(label string) bool {
		return label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	}) && !numeric(labels[len(labels)-1])
}

func numeric(label string) bool {
	return strings.HasPrefix(label, "0x") || strings.Trim(label, "0123456789") == ""
}

// HostOf returns the destination of an HTTP or HTTPS URL.
func HostOf(u *url.URL) (Host, error) {
	port, ok := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if !ok {
		return Host{}, fmt.Errorf("%q is not an HTTP URL", u.Redacted())
	}
	if u.Port() != "" {
		port = u.Port()
	}
	return parseDestination(net.JoinHostPort(u.Hostname(), port))
}

func parseDestination(s string) (Host, error) {
	h, err := ParseHost(s)
	if err == nil && (h.Port == 0 || strings.HasPrefix(h.Name, "*")) {
		return Host{}, fmt.Errorf("%q is not one host and port", s)
	}
	return h, err
}

// String returns h as [ParseHost] reads it.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port)))
}

// Local reports whether h is this machine's loopback, by name or by address.
func (h Host) Local() bool {
	addr, _ := netip.ParseAddr(h.Name)
	return h.Name == "localhost" || addr.IsLoopback()
}

// Match reports whether the pattern h covers the destination to.
func (h Host) Match(to Host) bool {
	if h.Port != 0 && h.Port != to.Port {
		return false
	}
	if suffix, ok := strings.CutPrefix(h.Name, "*"); ok {
		return strings.HasSuffix(to.Name, suffix)
	}
	return h.Name == to.Name || h.Name == "localhost" && (to.Name == "127.0.0.1" || to.Name == "::1")
}

// Rules says which hosts may be reached.
type Rules struct {
	Hosts    []Host
	Packages bool
}

// ParseRules parses a list of HOST[:PORT] patterns, in which the word [Packages] may appear.
func ParseRules(words []string) (Rules, error) {
	var r Rules
	for _, word := range words {
		if word == Packages {
			r.Packages = true
			continue
		}
		h, err := ParseHost(word)
		if err != nil {
			return Rules{}, err
		}
		r.Hosts = append(r.Hosts, h)
	}
	return r, nil
}

// Names reports whether one of the patterns covers the destination to.
func (r Rules) Names(to Host) bool {
	return slices.ContainsFunc(r.Hosts, func(h Host) bool { return h.Match(to) })
}
