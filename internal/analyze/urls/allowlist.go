package urls

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// A Class is what an [AllowList] says of a host.
type Class int

// The zero Class refuses.
const (
	// Forbidden is a special address or name that isn't listed itself. No approval lifts it.
	Forbidden Class = iota
	// Unlisted needs a person's approval.
	Unlisted
	// Listed may be reached.
	Listed
)

func (c Class) String() string { return [...]string{"forbidden", "unlisted", "listed"}[c] }

// An AllowList is a policy's hosts. The zero value lists none. It is safe for concurrent use.
type AllowList struct {
	// ports is keyed by a host, ".domain" for "*.domain", or "*". Port 0 stands for every port.
	ports map[string][]uint16
	// ranges are keys of ports too.
	ranges []netip.Prefix
}

// NewAllowList reads entries of the forms "host", "*.domain", "10.0.0.0/8" and "*", each with an optional ":port".
func NewAllowList(entries []string) (AllowList, error) {
	list := AllowList{ports: make(map[string][]uint16, len(entries))}
	for _, entry := range entries {
		key, port, err := parseEntry(strings.TrimSpace(entry))
		if err != nil {
			return AllowList{}, fmt.Errorf("host %q: %w", entry, err)
		}
		list.ports[key] = append(list.ports[key], port)
		if prefix, err := netip.ParsePrefix(key); err == nil {
			list.ranges = append(list.ranges, prefix)
		}
	}
	return list, nil
}

func parseEntry(entry string) (key string, port uint16, err error) {
	if host, port, err := cutPort(entry); err == nil && host == "*" {
		return host, port, nil
	}
	hostport, wildcard := strings.CutPrefix(entry, "*.")
	if strings.Contains(entry, "/") {
		return parseRange(entry)
	}
	if strings.Contains(hostport, "*") {
		return "", 0, errors.New(`a wildcard must be the whole first label, as in "*.example.com"`)
	}
	server, err := parseEndpoint(hostport)
	switch {
	case err != nil:
		return "", 0, err
	case !wildcard:
		return server.host, server.port, nil
	case server.addr.IsValid() || server.isSpecial():
		return "", 0, errors.New("a wildcard can't cover addresses or special names; list each one")
	}
	return "." + server.host, server.port, nil
}

// parseRange reads 10.0.0.0/8 or fd00::/8, with or without a port after the length.
func parseRange(entry string) (key string, port uint16, err error) {
	address, rest, _ := strings.Cut(entry, "/")
	length, port, badPort := cutPort(rest)
	prefix, err := netip.ParsePrefix(address + "/" + length)
	switch {
	case err != nil || badPort != nil || prefix.Addr().Is4In6():
		return "", 0, errors.New("write one host with no scheme or path, or a range such as 10.0.0.0/8")
	case prefix != prefix.Masked():
		return "", 0, fmt.Errorf("this range starts at %s; write that, or one address without a length", prefix.Masked())
	}
	return prefix.String(), port, nil
}

// inRange leaves out a cloud's metadata address, which nobody means by a range.
func (l AllowList) inRange(server endpoint) bool {
	covers := func(prefix netip.Prefix) bool {
		return prefix.Contains(server.addr) && l.has(prefix.String(), server.port)
	}
	return slices.ContainsFunc(l.ranges, covers) && !server.isMetadata()
}

// Classify judges the target of a network:outbound operation. What isn't a host is Forbidden.
func (l AllowList) Classify(target string) Class {
	server, err := parseEndpoint(target)
	if err != nil {
		return Forbidden
	}
	return l.classify(server)
}

func (l AllowList) classify(server endpoint) Class {
	switch {
	case l.has(server.host, server.port), l.inRange(server):
		return Listed
	case server.isSpecial():
		return Forbidden
	case l.has("*", server.port) && server.isPublic():
		return Listed
	}
	for i, c := range server.host {
		if c == '.' && l.has(server.host[i:], server.port) {
			return Listed
		}
	}
	return Unlisted
}

func (l AllowList) has(key string, port uint16) bool {
	for _, listed := range l.ports[key] {
		if listed == 0 || listed == port || port == 0 && isWebPort(listed) {
			return true
		}
	}
	return false
}
