package transformer

import "golang.org/x/sys/cpu"

// usableKernels returns the sets that this processor can run, the fastest first.
func usableKernels() []kernels {
	avx2 := kernels{sumTileAVX2, restoreAVX2, largestAVX2, quantiseAVX2, geluAVX2}
	vnni := avx2
	vnni.sumTile = sumTileVNNI
	switch {
	case !cpu.X86.HasAVX2:
		return []kernels{portableKernels()}
	case cpu.X86.HasAVX512VNNI && cpu.X86.HasAVX512VL:
		return []kernels{vnni, avx2, portableKernels()}
	}
	return []kernels{avx2, portableKernels()}
}

//go:noescape
func sumTileVNNI(sums *tile, input []int8, weights []byte, depth int)

//go:noescape
func sumTileAVX2(sums *tile, input []int8, weights []byte, depth int)

//go:noescape
func restoreAVX2(out *tileRow, sums *[tileColumns]int32, scale float32, scales, biases *tileRow)

//go:noescape
func largestAVX2(values []float32) uint32

//go:noescape
func quantiseAVX2(out []int8, values []float32, factor float32)

//go:noescape
func geluAVX2(values []float32, normal *normalTable)
