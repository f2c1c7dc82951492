// Package agreement tests that the ways in agree: one table of scenarios runs against the library,
// the API, a hook, the MCP proxy and the gateway. It has no other code.
package agreement
