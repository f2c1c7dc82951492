//go:build !amd64 && !arm64

package transformer

func usableKernels() []kernels { return []kernels{portableKernels()} }
