package transformer

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestTilesMatchPlainArithmetic(t *testing.T) {
	t.Logf("%d sets of kernels", len(usableKernels()))
	testenv.Property(t, func(t *rapid.T) {
		depth := rapid.SampledFrom([]int{32, 96, width, innerWidth}).Draw(t, "depth")
		extreme := rapid.Bool().Draw(t, "extreme")
		chance := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		draw := func() int8 {
			if extreme {
				return int8(254*chance.IntN(2) - 127)
			}
			return int8(chance.IntN(255) - 127)
		}
		input, weights := make([]int8, tileRows*depth), make([]byte, tileColumns*depth)
		for i := range input {
			input[i] = draw()
		}
		var want tile
		for column := range tileColumns {
			for i := range depth {
				weight := draw()
				weights[(i/tileDepth*tileColumns+column)*tileDepth+i%tileDepth] = byte(weight)
				for row := range want {
					want[row][column] += int32(weight) * int32(input[row*depth+i])
				}
			}
		}
		for number, k := range usableKernels() {
			got := tile{{1}}
			k.sumTile(&got, input, weights, depth)
			if got != want {
				t.Fatalf("kernel %d: got %v, want %v", number, got, want)
			}
		}
	})
}

func TestVectorKernelsMatchThePortableOnes(t *testing.T) {
	normal := &newCurves().normal
	value := rapid.OneOf(rapid.Float32Range(-127, 127), rapid.SampledFrom([]float32{0.5, 1.5, -2.5, 3.998, -4.002}))
	testenv.Property(t, func(t *rapid.T) {
		values := rapid.SliceOfN(value, 2*tileColumns, 2*tileColumns).Draw(t, "values")
		sums := [tileColumns]int32(rapid.SliceOfN(rapid.Int32(), tileColumns, tileColumns).Draw(t, "sums"))
		type results struct {
			restored  tileRow
			largest   uint32
			quantised [2 * tileColumns]int8
			curved    [2 * tileColumns]float32
		}
		run := func(k kernels) (r results) {
			k.restore(&r.restored, &sums, values[0], (*tileRow)(values), (*tileRow)(values[tileColumns:]))
			r.largest = k.largest(values)
			k.quantise(r.quantised[:], values, 1)
			copy(r.curved[:], values)
			k.gelu(r.curved[:], normal)
			return r
		}
		for number, k := range usableKernels() {
			if got, want := run(k), run(portableKernels()); got != want {
				t.Fatalf("set %d: got %v, want %v", number, got, want)
			}
		}
	})
}
