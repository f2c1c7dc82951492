package transformer

import "golang.org/x/sys/cpu"

// usableKernels returns the sets that this processor can run, the fastest first.
func usableKernels() []kernels {
	if !cpu.ARM64.HasASIMDDP {
		return []kernels{portableKernels()}
	}
	sdot := portableKernels()
	sdot.sumTile = sumTileSDOT
	return []kernels{sdot, portableKernels()}
}

//go:noescape
func sumTileSDOT(sums *tile, input []int8, weights []byte, depth int)
