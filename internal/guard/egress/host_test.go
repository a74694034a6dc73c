package egress

import (
	"net/netip"
	"testing"
)

func mustParse(t *testing.T, s string) Host {
	t.Helper()
	h, err := ParseHost(s)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestParseHost(t *testing.T) {
	for s, want := range map[string]string{
		"Example.COM.": "example.com", "*.example.com:443": "*.example.com:443", "::1": "::1", "[::1]": "::1",
		"[0:0::1]:80": "[::1]:80", "[::ffff:10.0.0.1]:80": "10.0.0.1:80", "my_host:1": "my_host:1",
	} {
		if got := mustParse(t, s).String(); got != want {
			t.Errorf("%s is %s, want %s", s, got, want)
		}
	}
	for _, s := range []string{
		"", "*", "*.", "a.*.com", "a..b", "a b", "a:0", "a:65536", "a:", ":80", "https://a.com", "a.com/x", "u@a.com", "bücher.example",
		"2130706433", "0x7f.1", "127.1", "0177.0.0.1", "0x7f000001", "*.0.0.1", "fe80::1%eth0",
	} {
		if h, err := ParseHost(s); err == nil {
			t.Errorf("%q is accepted as %+v", s, h)
		}
	}
}

func FuzzParseHost(f *testing.F) {
	f.Add("*.example.com:443")
	f.Add("[::ffff:1.2.3.4]")
	f.Fuzz(func(t *testing.T, s string) {
		if h, err := ParseHost(s); err == nil && mustParse(t, h.String()) != h {
			t.Errorf("%q does not survive being printed as %q", s, h)
		}
	})
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, to string
		want        bool
	}{
		{"a.com", "a.com:22", true}, {"a.com:443", "a.com:80", false}, {"a.com", "x.a.com:443", false},
		{"*.a.com", "x.y.a.com:443", true}, {"*.a.com", "a.com:443", false}, {"*.a.com", "xa.com:443", false},
		{"localhost:1", "127.0.0.1:1", true}, {"localhost", "[::1]:1", true}, {"localhost", "10.0.0.1:1", false},
	} {
		if got := mustParse(t, c.pattern).Match(mustParse(t, c.to)); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestPublic(t *testing.T) {
	for want, addrs := range map[bool][]string{
		true: {"203.0.113.7", "172.32.0.1", "100.128.0.1", "2001:db8::1", "::ffff:203.0.113.7", "64:ff9b::203.0.113.7"},
		false: {
			"127.0.0.1", "127.9.9.9", "0.0.0.0", "0.1.2.3", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.169.254", "100.100.100.200",
			"192.0.0.192", "198.18.0.1", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%eth0", "fd00:ec2::254", "fec0::1", "ff02::1",
			"::ffff:127.0.0.1", "::10.0.0.1", "::ffff:0:10.0.0.1", "64:ff9b::169.254.169.254", "64:ff9b:1::1", "2002:a00:1::", "2001:0:1::1",
		},
	} {
		for _, addr := range addrs {
			if Public(netip.MustParseAddr(addr)) != want {
				t.Errorf("Public(%s) is not %v", addr, want)
			}
		}
	}
	if Public(netip.Addr{}) {
		t.Error("no address is public")
	}
}
