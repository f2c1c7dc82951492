package quota

import "github.com/trilock-project/trilock/internal/operation"

// UseOf counts the file writes and network requests among a call's operations.
func UseOf(ops []operation.Operation) (use Use) {
	for _, op := range ops {
		switch op.Verb {
		case operation.FileWrite, operation.FileDelete:
			use.FileWrites++
		case operation.NetworkOutbound:
			use.NetworkRequests++
		case operation.APIGet, operation.APIPost, operation.APIPut, operation.APIDelete:
			if op.Target == "" { // with a target it comes from a URL, whose connection is counted
				use.NetworkRequests++
			}
		}
	}
	return use
}
