package transformer

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/trilock-project/trilock/internal/content/injection/model"
)

const (
	// Buffers are padded to whole tiles.
	mostRows    = (places + tileRows - 1) / tileRows * tileRows
	mostColumns = (places + tileColumns - 1) / tileColumns * tileColumns
)

// A pass is the memory for scoring one passage. Each array has a row for each token.
type pass struct {
	multiplier
	curves *curves

	state, change     [mostRows * width]float32
	queries, keys     [mostRows * width]float32
	values, attended  [mostRows * width]float32
	inner             [mostRows * innerWidth]float32
	affinities        [mostRows * mostColumns]float32
	headWeights       [headWidth * mostColumns]byte
	headScales, zeros [mostColumns]float32
}

var passes = sync.Pool{New: func() any { return new(pass) }}

// Score returns the log-odds that a passage of at most [MostTokens] is an injection.
func (m *Model) Score(tokens []model.Token, head model.Head) float32 {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	p.curves, p.kernels = m.curves, &m.kernels

	count := len(tokens) + Marks
	p.embed(m, 0, startRow)
	for i, token := range tokens {
		p.embed(m, i+1, int(binary.LittleEndian.Uint16(m.rows[2*token:])))
	}
	p.embed(m, count-1, endRow)
	for i := range layers - 1 {
		p.apply(&m.layers[i], count, count)
	}
	p.apply(&m.layers[layers-1], count, 1) // only the first mark is read afterwards

	score := m.outputBias[head]
	for i, weight := range m.output[head*width:][:width] {
		score += float32(weight * p.state[i])
	}
	return score
}

// embed sets the state of the token at a place from a row of the vectors.
func (p *pass) embed(m *Model, place, row int) {
	scale := floatAt(m.rowScales, row)
	state, change := p.state[place*width:][:width], p.change[:width]
	for i, pair := range m.vectors[row*width/2:][:width/2] {
		state[2*i] = scale * float32(int(pair&15)-8)
		state[2*i+1] = scale * float32(int(pair>>4)-8)
	}
	for i := range change {
		change[i] = floatAt(m.places, place*width+i)
	}
	m.inputNorm.addAndNormalise(state, change)
}

// apply runs a layer for the first `wanted` of count tokens.
func (p *pass) apply(l *layer, count, wanted int) {
	p.load(p.state[:], width, count, width)
	p.multiply(p.keys[:], width, count, &l.key)
	p.multiply(p.values[:], width, count, &l.value)
	p.multiply(p.queries[:], width, wanted, &l.query)
	for offset := 0; offset < width; offset += headWidth {
		p.attend(offset, count, wanted)
	}
	p.load(p.attended[:], width, wanted, width)
	p.multiply(p.change[:], width, wanted, &l.mix)
	l.attentionNorm.addAndNormalise(p.state[:wanted*width], p.change[:])

	p.load(p.state[:], width, wanted, width)
	p.multiply(p.inner[:], innerWidth, wanted, &l.widen)
	p.kernels.gelu(p.inner[:wanted*innerWidth], &p.curves.normal)
	p.load(p.inner[:], innerWidth, wanted, innerWidth)
	p.multiply(p.change[:], width, wanted, &l.narrow)
	l.outputNorm.addAndNormalise(p.state[:wanted*width], p.change[:])
}

// attend runs the head of attention whose numbers start at offset in each row.
func (p *pass) attend(offset, count, wanted int) {
	padded := (count + tileColumns - 1) / tileColumns * tileColumns
	keys := matrix{headWidth, p.headWeights[:], p.headScales[:padded], p.zeros[:]}
	for token := range count {
		keys.setColumn(token, p.keys[token*width+offset:], 1, headWidth)
	}
	p.load(p.queries[offset:], width, wanted, headWidth)
	p.multiply(p.affinities[:], padded, wanted, &keys)

	for token := range wanted {
		shares := p.input[token*padded:][:padded]
		p.inputScales[token] = p.curves.softmax(shares, p.affinities[token*padded:][:count])
	}
	values := matrix{padded, p.headWeights[:], p.headScales[:headWidth], p.zeros[:]}
	for column := range headWidth {
		values.setColumn(column, p.values[offset+column:], width, count)
	}
	p.multiply(p.attended[offset:], width, wanted, &values)
}

// A norm is a layer normalisation.
type norm struct{ gains, biases []float32 }

// addAndNormalise adds change to state, and normalises each row.
func (n norm) addAndNormalise(state, change []float32) {
	gains, biases := (*[width]float32)(n.gains), (*[width]float32)(n.biases)
	for at := 0; at < len(state); at += width {
		row, added := (*[width]float32)(state[at:]), (*[width]float32)(change[at:])
		var sum, squares float32
		for i := range row {
			x := row[i] + added[i]
			row[i] = x
			sum += x
			squares += float32(x * x)
		}
		mean := sum / width
		variance := max(squares/width-float32(mean*mean), 1e-12)
		scale := 1 / float32(math.Sqrt(float64(variance)))
		for i := range row {
			row[i] = float32((row[i]-mean)*scale*gains[i]) + biases[i]
		}
	}
}

// curves are tables of the network's two smooth functions.
type curves struct {
	normal      normalTable
	exponential [256]int8 // 127 times e to the minus x
}

const normalReach, normalSteps, exponentialSteps = 4, 256, 32

// A normalTable has the normal distribution from -normalReach to normalReach.
type normalTable [2 * normalReach * normalSteps]float32

// newCurves rounds coarsely, since the last bits of package math differ between processors.
func newCurves() *curves {
	c := new(curves)
	for i := range c.normal {
		x := float64(i)/normalSteps - normalReach
		c.normal[i] = float32(math.Round(math.Erfc(-x/math.Sqrt2)*(1<<12))) / (1 << 13)
	}
	for i := range c.exponential {
		c.exponential[i] = int8(math.Round(math.MaxInt8 * math.Exp(-float64(i)/exponentialSteps)))
	}
	return c
}

// softmax fills shares from a head's affinities and with zeros, and returns the scale that makes their sum 1.
func (c *curves) softmax(shares []int8, affinities []float32) float32 {
	const steps = exponentialSteps * math.Sqrt2 / 8 // affinities are divided by the root of headWidth
	largest, sum := slices.Max(affinities), 0
	for i, affinity := range affinities {
		shares[i] = c.exponential[uint8(min(round((largest-affinity)*steps), math.MaxUint8))]
		sum += int(shares[i])
	}
	clear(shares[len(affinities):])
	return 1 / float32(sum)
}
