package urls

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/trilock-project/trilock/internal/wordlist"
)

var specialRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, prefix := range []string{
		"0.0.0.0/8",                                     // this host
		"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", // private
		"100.64.0.0/10",             // carrier NAT, and Alibaba Cloud's metadata
		"127.0.0.0/8",               // loopback
		"168.63.129.16/32",          // Azure's platform services
		"169.254.0.0/16",            // link-local, and most clouds' metadata
		"192.0.0.0/24", "2001::/23", // protocol assignments, Teredo among them
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20", // documentation
		"192.88.99.0/24", "2002::/16", // 6to4
		"198.18.0.0/15",                // benchmarking
		"224.0.0.0/3",                  // multicast, reserved and broadcast
		"::/3", "4000::/2", "8000::/1", // all of IPv6 outside global unicast
	} {
		ranges = append(ranges, netip.MustParsePrefix(prefix))
	}
	return ranges
})

// isSpecial reports whether addr is anything but an address on the public internet.
func isSpecial(addr netip.Addr) bool {
	addr = withoutNAT64(addr.Unmap().WithZone(""))
	return !addr.IsValid() || slices.ContainsFunc(specialRanges(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// withoutNAT64 undoes the prefix through which an IPv6-only network reaches every IPv4 host.
func withoutNAT64(addr netip.Addr) netip.Addr {
	if bytes := addr.As16(); [12]byte(bytes[:]) == [12]byte{1: 0x64, 2: 0xff, 3: 0x9b} {
		return netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return addr
}

const metadataNames = "metadata metadata.google.internal metadata.goog metadata.tencentyun.com metadata.azure.internal " +
	"instance-data instance-data.ec2.internal"

func (e endpoint) isSpecial() bool {
	const nearby = "host.docker.internal gateway.docker.internal host.containers.internal broadcasthost ip6-allnodes ip6-allrouters"
	if e.addr.IsValid() {
		return isSpecial(e.addr)
	}
	return wordlist.Has(metadataNames, e.host) || wordlist.Has(nearby, e.host) || isLocalhost(e.host) || isUnder(e.host, "onion")
}

// IsLoopback reports whether a URL's host name is plainly this machine: localhost, or a loopback address.
func IsLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return addr.IsLoopback() || strings.EqualFold(host, "localhost")
}

func isLocalhost(name string) bool {
	switch name {
	case "localhost.localdomain", "localhost4", "localhost4.localdomain4", "localhost6", "localhost6.localdomain6",
		"ip6-localhost", "ip6-loopback":
		return true
	}
	return isUnder(name, "localhost")
}

// isPublic reports whether an endpoint that isn't special could be on the public internet.
func (e endpoint) isPublic() bool {
	local := []string{"local", "localdomain", "internal", "lan", "home", "corp", "svc", "arpa"}
	return e.addr.IsValid() ||
		strings.Contains(e.host, ".") && !slices.ContainsFunc(local, func(domain string) bool { return isUnder(e.host, domain) })
}

// isUnder reports whether name is domain or one of its subdomains.
func isUnder(name, domain string) bool {
	rest, ok := strings.CutSuffix(name, domain)
	return ok && (rest == "" || rest[len(rest)-1] == '.')
}
