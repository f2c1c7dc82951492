package transformer

import "math"

// A product is made in tiles of this many rows and columns. Within a tile's columns, a matrix holds
// tileDepth bytes of each column in turn, which is what one lane of a dot-product instruction takes.
const tileRows, tileColumns, tileDepth = 4, 32, 4

type (
	tile    [tileRows][tileColumns]int32
	tileRow = [tileColumns]float32
)

// A matrix has a signed byte for each weight, and a scale and a bias for each column.
type matrix struct {
	depth          int
	weights        []byte
	scales, biases []float32
}

// setColumn quantises count values, which lie stride apart, as a column.
func (m *matrix) setColumn(column int, values []float32, stride, count int) {
	var largest uint32
	for i := range count {
		largest = max(largest, magnitude(values[i*stride]))
	}
	scale, inverse := scaleFor(largest)
	m.scales[column] = scale
	weights := m.weights[column/tileColumns*tileColumns*m.depth+column%tileColumns*tileDepth:]
	for i := range uint(count) {
		weights[i/tileDepth*tileDepth*tileColumns+i%tileDepth] = byte(round(values[int(i)*stride] * inverse))
	}
}

// A multiplier holds quantised rows, and multiplies them by matrices.
type multiplier struct {
	kernels     *kernels
	sums        tile
	input       [mostRows * innerWidth]int8
	inputScales [mostRows]float32
}

// load quantises count rows of depth values, which start stride apart.
func (m *multiplier) load(values []float32, stride, count, depth int) {
	for row := range count {
		input := values[row*stride:][:depth]
		scale, inverse := scaleFor(m.kernels.largest(input))
		m.kernels.quantise(m.input[row*depth:][:depth], input, inverse)
		m.inputScales[row] = scale
	}
}

// multiply writes the product for the first count rows, which start stride apart in out.
func (m *multiplier) multiply(out []float32, stride, count int, by *matrix) {
	for column := 0; column < len(by.scales); column += tileColumns {
		weights := by.weights[column*by.depth:][:tileColumns*by.depth]
		scales, biases := (*tileRow)(by.scales[column:]), (*tileRow)(by.biases[column:])
		for first := 0; first < count; first += tileRows {
			m.kernels.sumTile(&m.sums, m.input[first*by.depth:][:tileRows*by.depth], weights, by.depth)
			for row := first; row < min(first+tileRows, count); row++ {
				product := (*tileRow)(out[row*stride+column:])
				m.kernels.restore(product, &m.sums[row-first], m.inputScales[row], scales, biases)
			}
		}
	}
}

func scaleFor(largestMagnitude uint32) (scale, inverse float32) {
	largest := max(math.Float32frombits(largestMagnitude), 1e-20)
	return largest / math.MaxInt8, math.MaxInt8 / largest
}
