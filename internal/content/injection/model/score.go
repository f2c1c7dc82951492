package model

import "encoding/binary"

// fewestTokens is the least that can tell a model to do something.
const fewestTokens = 3

// Score returns the log-odds that a sentence is what the head tells, shifted so that zero is the threshold.
func (m *Model) Score(tokens []Token, head Head) float32 {
	if len(tokens) < fewestTokens || head < gated && !m.passesGate(tokens, head) {
		return Unlikely
	}
	n := m.network()
	pooled := m.convolve(n, tokens)
	score := n.output[head][hidden]
	for i := 0; i < hidden; i += 4 {
		for j, unit := range fourUnits((*[4][2*filters + 1]float32)(n.hidden[i:]), &pooled) {
			score += float32(max(0, unit) * n.output[head][i+j])
		}
	}
	return score
}

// passesGate weighs the largest value that any token has in each of the gate's columns.
func (m *Model) passesGate(tokens []Token, head Head) bool {
	var low, high uint64
	for _, token := range tokens {
		row := (*[gateWidth]byte)(m.gates[token*gateWidth:])
		low = maxBytes(low, binary.LittleEndian.Uint64(row[:8]))
		high = maxBytes(high, binary.LittleEndian.Uint64(row[8:]))
	}
	weights := &m.gate[head]
	sum := weights[gateWidth]
	for i := range 8 {
		sum += float32(weights[i]*float32(byte(low>>(8*i)))) + float32(weights[8+i]*float32(byte(high>>(8*i))))
	}
	return sum >= 0
}

// maxBytes returns the larger of each pair of bytes, all of which are below 128.
func maxBytes(a, b uint64) uint64 {
	const high = 0x8080808080808080
	aWins := ((a | high) - b) & high >> 7 * 0xFF
	return a&aWins | b&^aWins
}

// convolve returns each filter's largest activation, and then each filter's mean.
func (m *Model) convolve(n *network, tokens []Token) (pooled [2 * filters]float32) {
	var largest [groups]uint64
	var total [lanes][groups]uint64
	before, current := m.project(n, edge), m.project(n, tokens[0])
	for position := range tokens {
		next := edge
		if position+1 < len(tokens) {
			next = tokens[position+1]
		}
		after := m.project(n, next)
		for group := range groups {
			// A lane's top bit stays set unless its sum is negative.
			sums := uint64(before.sums[0][group]+current.sums[1][group]+after.sums[2][group]) + topBits
			active := sums & lanesWithTopBit(sums)
			larger := lanesWithTopBit((active | topBits) - largest[group])
			largest[group] = active&larger | largest[group]&^larger
			total[0][group] += active & laneMask
			total[1][group] += active >> laneBits & laneMask
			total[2][group] += active >> (2 * laneBits)
		}
		before, current = current, after
	}
	share := 1 / float32(len(tokens))
	for lane := range lanes {
		for group := range groups {
			filter := lane*groups + group
			pooled[filter] = float32(int64(largest[group]>>(lane*laneBits)&laneMask)) * n.scales[filter]
			pooled[filters+filter] = float32(int64(total[lane][group])) * n.scales[filter] * share
		}
	}
	return pooled
}

const (
	laneMask = 1<<laneBits - 1
	topBits  = 1<<(laneBits-1) | 1<<(2*laneBits-1) | 1<<(3*laneBits-1)
)

// lanesWithTopBit returns a mask of the lower bits of those lanes.
func lanesWithTopBit(packed uint64) uint64 {
	return packed&topBits - packed&topBits>>(laneBits-1)
}

// A projection is what a token adds to each filter, from each place in the window. The middle place has the bias.
type projection struct {
	token Token
	sums  [window][groups]int64
}

// project is most of the network's work. A few thousand tokens make up most text, so results are kept.
func (m *Model) project(n *network, token Token) *projection {
	kept := &n.projections[token%keptProjections]
	if p := kept.Load(); p != nil && p.token == token {
		return p
	}
	var vector [width]int64
	for i, value := range m.vectors[token*width:][:width] {
		vector[i] = int64(int8(value))
	}
	p := &projection{token: token}
	for place := range window {
		for group := range groups {
			p.sums[place][group] = dot(&n.convolution[place][group], &vector)
		}
	}
	for filter, bias := range n.biases {
		p.sums[1][filter%groups] += bias << (filter / groups * laneBits)
	}
	kept.Store(p)
	return p
}

func dot(a, b *[width]int64) int64 {
	var even, odd int64
	for i := 0; i < len(a)-7; i += 8 {
		even += a[i]*b[i] + a[i+2]*b[i+2] + a[i+4]*b[i+4] + a[i+6]*b[i+6]
		odd += a[i+1]*b[i+1] + a[i+3]*b[i+3] + a[i+5]*b[i+5] + a[i+7]*b[i+7]
	}
	return even + odd
}

// fourUnits computes hidden units four at a time, so that the processor overlaps their sums.
func fourUnits(weights *[4][2*filters + 1]float32, inputs *[2 * filters]float32) [4]float32 {
	const bias = 2 * filters
	a, b, c, d := weights[0][bias], weights[1][bias], weights[2][bias], weights[3][bias]
	for i := 0; i < len(inputs)-1; i += 2 {
		x, y := inputs[i], inputs[i+1]
		a += float32(weights[0][i]*x) + float32(weights[0][i+1]*y)
		b += float32(weights[1][i]*x) + float32(weights[1][i+1]*y)
		c += float32(weights[2][i]*x) + float32(weights[2][i+1]*y)
		d += float32(weights[3][i]*x) + float32(weights[3][i+1]*y)
	}
	return [4]float32{a, b, c, d}
}
