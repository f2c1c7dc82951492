// Package transformer is the detector's second stage: a fine-tuned MiniLM that reads a passage whole.
//
// Its score is the same, to the last bit, on every processor. Matrices are multiplied in whole
// numbers, and each product of floats is wrapped in a conversion, which forbids a compiler to fuse it
// with an addition. The trainer in train/ writes the file that [Load] reads.
package transformer

import (
	_ "embed" // for the weights
	"encoding/binary"
	"fmt"
	"math"
	"sync"
)

//go:embed weights.bin
var weights []byte

const (
	// MostTokens is the length of the longest passage that can be scored.
	MostTokens = 96
	// Marks is how many tokens are added to each passage: one at each end.
	Marks  = 2
	places = MostTokens + Marks

	layers, width, innerWidth = 6, 384, 1536
	headWidth                 = 32 // of one head of attention
	outputs                   = 2

	startRow, endRow = 0, 1
)

// Model is a trained network. It is safe for concurrent use.
type Model struct {
	// For each token its row, and for each row a scale and four bits a number. They are read in place.
	rows, rowScales, vectors []byte

	places     []byte
	inputNorm  norm
	layers     [layers]layer
	output     []float32
	outputBias []float32

	curves  *curves
	kernels kernels
}

type layer struct {
	query, key, value, mix, widen, narrow matrix
	attentionNorm, outputNorm             norm
}

var (
	loading  sync.Once
	embedded *Model
)

// Embedded returns the model that is built into the program. A program that never calls it doesn't link the weights.
func Embedded() *Model {
	loading.Do(func() { embedded = loadEmbedded() })
	return embedded
}

func loadEmbedded() *Model {
	m, err := Load(weights)
	if err != nil {
		panic("bug: " + err.Error())
	}
	return m
}

// Load reads a model from the trainer's file, and keeps the bytes.
func Load(file []byte) (*Model, error) {
	const (
		headerSize = 8
		layerSize  = 4*width*width + 2*width*innerWidth + 4*(2*(5*width+innerWidth)+4*width)
		fixedSize  = headerSize + 4*(places*width+2*width+outputs*(width+1)) + layers*layerSize
	)
	var tokens, rows int
	if len(file) >= headerSize {
		tokens, rows = int(binary.LittleEndian.Uint32(file)), int(binary.LittleEndian.Uint32(file[4:]))
	}
	if len(file) != fixedSize+2*tokens+(4+width/2)*rows {
		return nil, fmt.Errorf("%d bytes don't fit the layout of the detector's second stage", len(file))
	}
	in := reader(file[headerSize:])
	m := &Model{curves: newCurves(), kernels: usableKernels()[0]}
	m.places = in.take(4 * places * width)
	m.inputNorm = in.norm()
	m.output = in.floats(outputs * width)
	m.outputBias = in.floats(outputs)
	for i := range m.layers {
		m.layers[i] = layer{
			query:         in.matrix(width, width),
			key:           in.matrix(width, width),
			value:         in.matrix(width, width),
			mix:           in.matrix(width, width),
			widen:         in.matrix(width, innerWidth),
			narrow:        in.matrix(innerWidth, width),
			attentionNorm: in.norm(),
			outputNorm:    in.norm(),
		}
	}
	m.rows = in.take(2 * tokens)
	m.rowScales = in.take(4 * rows)
	m.vectors = in.take(width / 2 * rows)
	return m, nil
}

type reader []byte

func (r *reader) take(size int) []byte {
	taken := (*r)[:size]
	*r = (*r)[size:]
	return taken
}

func (r *reader) floats(count int) []float32 {
	stored, values := r.take(4*count), make([]float32, count)
	for i := range values {
		values[i] = floatAt(stored, i)
	}
	return values
}

func (r *reader) norm() norm { return norm{r.floats(width), r.floats(width)} }

func (r *reader) matrix(depth, columns int) matrix {
	return matrix{depth, r.take(depth * columns), r.floats(columns), r.floats(columns)}
}

func floatAt(stored []byte, i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(stored[4*i:]))
}
