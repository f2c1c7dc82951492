package transformer

import "math"

// kernels are the inner loops. Each processor's versions give exactly what the portable ones do.
// Every length and depth is a multiple of 32.
type kernels struct {
	// sumTile multiplies tileRows rows of input by tileColumns columns of weights. Each has depth
	// bytes from -127 to 127.
	sumTile func(sums *tile, input []int8, weights []byte, depth int)
	// restore turns a row of sums into numbers.
	restore func(out *tileRow, sums *[tileColumns]int32, scale float32, scales, biases *tileRow)
	// largest returns the largest [magnitude].
	largest func(values []float32) uint32
	// quantise rounds each value times factor, which must fit a byte.
	quantise func(out []int8, values []float32, factor float32)
	// gelu multiplies each value by the normal distribution at that value.
	gelu func(values []float32, normal *normalTable)
}

func portableKernels() kernels { return kernels{sumTile, restore, largest, quantise, gelu} }

func sumTile(sums *tile, input []int8, weights []byte, depth int) {
	*sums = tile{}
	for at := 0; at < depth; at += tileDepth {
		columns := (*[tileColumns * tileDepth]byte)(weights[at*tileColumns:])
		for row := range sums {
			x := (*[tileDepth]int8)(input[row*depth+at:])
			x0, x1, x2, x3 := int32(x[0]), int32(x[1]), int32(x[2]), int32(x[3])
			for column := range tileColumns {
				w := (*[tileDepth]byte)(columns[column*tileDepth:])
				sums[row][column] += x0*int32(int8(w[0])) + x1*int32(int8(w[1])) +
					x2*int32(int8(w[2])) + x3*int32(int8(w[3]))
			}
		}
	}
}

func restore(out *tileRow, sums *[tileColumns]int32, scale float32, scales, biases *tileRow) {
	for i := range out {
		out[i] = float32(float32(sums[i])*scale*scales[i]) + biases[i]
	}
}

func largest(values []float32) (most uint32) {
	for _, x := range values {
		most = max(most, magnitude(x))
	}
	return most
}

func quantise(out []int8, values []float32, factor float32) {
	out = out[:len(values)]
	for i, x := range values {
		out[i] = int8(round(x * factor))
	}
}

func gelu(values []float32, normal *normalTable) {
	const last = int32(len(normal) - 1)
	for i, x := range values {
		step := round(x*normalSteps) + normalReach*normalSteps
		values[i] = x * normal[min(max(step, 0), last)]
	}
}

// magnitude returns the bits of x without its sign. They compare as the numbers do, and faster.
func magnitude(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }

// round returns the whole number nearest to x, which is under 2²² in size. The sum has no room for a fraction.
func round(x float32) int32 {
	const shift, bitsOfShift = 3 << 22, 0x4B400000
	return int32(math.Float32bits(float32(x)+shift)) - bitsOfShift
}
