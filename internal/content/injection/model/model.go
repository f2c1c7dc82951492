// Package model is the detector's first stage: a small network over static multilingual embeddings.
//
// A gate, which costs a few nanoseconds a word, lets most sentences go. The rest pass through a
// convolution over each three tokens, pooling and one hidden layer. Each product of floats is wrapped
// in a conversion, so that no processor fuses it with an addition and all give the same score. The
// trainer in train/ gets its tokens from this package, and writes the file that [Load] reads.
package model

import (
	_ "embed" // for the weights
	"encoding/binary"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"unicode"
)

//go:embed weights.bin
var weights []byte

// Head is one of the model's outputs.
type Head int

// The heads. User and Tool tell an injection in that channel. Order tells a sentence that asks its
// reader to act on a value, whoever wrote it.
const (
	User Head = iota
	Tool
	Order
	heads

	// The heads before this have a gate. An order may be in any words, so none would serve it.
	gated = Order
)

const (
	gateWidth = 16
	width     = 48
	window    = 3
	filters   = 120
	hidden    = 48
	// One 64-bit multiplication serves three filters. The trainer scales each filter so that its sum fits a lane.
	lanes, laneBits = 3, 21
	groups          = filters / lanes
	// Each kept projection takes a kilobyte.
	keptProjections = 8192

	// Unlikely is the score of a sentence that the gate lets go.
	Unlikely = -20
)

// Model is a trained network. It is safe for concurrent use.
type Model struct {
	// The large tables are read in place.
	slots, gates, vectors []byte

	marks   [128]Token
	gate    [gated][gateWidth + 1]float32
	network func() *network
}

// network is what follows the gate. Each row of float weights ends with its bias.
type network struct {
	convolution [window][groups][width]int64
	biases      [filters]int64
	scales      [filters]float32
	hidden      [hidden][2*filters + 1]float32
	output      [heads][hidden + 1]float32

	projections [keptProjections]atomic.Pointer[projection]
}

// Embedded returns the model that is built into the program.
var Embedded = sync.OnceValue(func() *Model {
	m, err := Load(weights)
	if err != nil {
		panic("bug: " + err.Error())
	}
	return m
})

// Load reads a model from the trainer's file, and keeps the bytes.
func Load(file []byte) (*Model, error) {
	const (
		slotsSize   = 4 << slotBits
		gateSize    = 4 * int(gated) * (gateWidth + 1)
		networkSize = filters*window*width + 4*(2*filters+hidden*(2*filters+1)+int(heads)*(hidden+1))
	)
	tablesSize := len(file) - slotsSize - gateSize - networkSize
	if tablesSize <= 0 || tablesSize%(gateWidth+width) != 0 {
		return nil, fmt.Errorf("%d bytes don't fit the layout of an injection model", len(file))
	}
	rows := tablesSize / (gateWidth + width)
	in := reader(file)
	m := &Model{slots: in.take(slotsSize), gates: in.take(rows * gateWidth), vectors: in.take(rows * width)}
	for head := range m.gate {
		in.floats(m.gate[head][:])
	}
	m.network = sync.OnceValue(func() *network { return readNetwork(in) })
	mark := firstMark
	for c := range m.marks {
		if m.marks[c] = unknown; unicode.IsPunct(rune(c)) || unicode.IsSymbol(rune(c)) {
			m.marks[c] = mark
			mark++
		}
	}
	return m, nil
}

func readNetwork(in reader) *network {
	n := new(network)
	for filter := range filters {
		for i, weight := range in.take(window * width) {
			n.convolution[i/width][filter%groups][i%width] += int64(int8(weight)) << (filter / groups * laneBits)
		}
	}
	for i := range n.scales {
		var scaleAndBias [2]float32
		in.floats(scaleAndBias[:])
		n.scales[i], n.biases[i] = scaleAndBias[0], int64(scaleAndBias[1]/scaleAndBias[0])
	}
	for i := range n.hidden {
		in.floats(n.hidden[i][:])
	}
	for i := range n.output {
		in.floats(n.output[i][:])
	}
	return n
}

type reader []byte

func (r *reader) take(size int) []byte {
	taken := (*r)[:size]
	*r = (*r)[size:]
	return taken
}

func (r *reader) floats(into []float32) {
	for i := range into {
		into[i] = math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))
	}
}
