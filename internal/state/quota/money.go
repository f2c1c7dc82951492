package quota

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strings"
)

// Money is an exact amount in 10⁻¹² USD, so that one token at any price of six decimals is a whole number.
// In a policy and in JSON it is a decimal number of dollars.
type Money int64

// Dollar is one USD.
const Dollar Money = 1e12

// MaxMoney is the largest amount that can be written.
const MaxMoney = 1_000_000 * Dollar

const (
	pricedTokens    = 1_000_000
	maxAmountLength = 32
)

// UnmarshalText reads dollars, such as 2.50, with no rounding.
func (m *Money) UnmarshalText(text []byte) error {
	digits := strings.TrimPrefix(strings.TrimSpace(string(text)), "$")
	if len(digits) <= maxAmountLength && strings.Trim(digits, "0123456789.") == "" {
		amount, ok := new(big.Rat).SetString(digits)
		if ok && amount.Mul(amount, big.NewRat(int64(Dollar), 1)).IsInt() && amount.Cmp(big.NewRat(int64(MaxMoney), 1)) <= 0 {
			*m = Money(amount.Num().Int64())
			return nil
		}
	}
	return fmt.Errorf("%q is not an amount of USD: write a number such as 2.50, up to 1000000, with at most 12 decimals", text)
}

// MarshalText writes dollars, exactly.
func (m Money) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Money) String() string {
	fraction := fmt.Sprintf("%012d", int64(m%Dollar))
	return fmt.Sprintf("%d.%s%s", int64(m/Dollar), fraction[:2], strings.TrimRight(fraction[2:], "0"))
}

// Price is what a model costs, in USD per million tokens.
type Price struct {
	Input        *Money `yaml:"input" doc:"USD per million input tokens."`
	Output       *Money `yaml:"output" doc:"USD per million output tokens."`
	CachedRead   *Money `yaml:"cached_read" doc:"USD per million input tokens read from the provider's cache; the input price if left out."`
	CacheWrite   *Money `yaml:"cache_write" doc:"USD per million input tokens written to the provider's cache; the input price if left out."`
	CacheWrite1h *Money `yaml:"cache_write_1h" doc:"USD per million input tokens written to the provider's cache for an hour; twice the input price if left out."`
}

// Validate refuses a price that would silently make some tokens free.
func (p Price) Validate() error {
	if p.Input == nil || p.Output == nil {
		return errors.New("a price needs both input and output, in USD per million tokens")
	}
	return nil
}

// Tokens counts a model call's tokens. The parts don't overlap: Input leaves out the cached ones.
type Tokens struct {
	Input      int64 `json:"input,omitzero"`
	Output     int64 `json:"output,omitzero"`
	CachedRead int64 `json:"cached_read,omitzero"`
	CacheWrite int64 `json:"cache_write,omitzero"`
	// CacheWrite1h is what was cached for an hour, which costs more.
	CacheWrite1h int64 `json:"cache_write_1h,omitzero"`
}

// Total is what counts against tokens_per_hour.
func (t Tokens) Total() int64 {
	return sum(t.Input, t.Output, t.CachedRead, t.CacheWrite, t.CacheWrite1h)
}

// An Estimate is what a model call may use.
type Estimate struct {
	Tokens
	// NoLimit says that the request has no output limit, and that Output is the most that a model may write.
	NoLimit bool
}

// A Reservation is quota that is set aside for one model call.
type Reservation struct {
	// OutputLimit, if set, is all the output for which there is room. Give the request that limit.
	OutputLimit int64
	// Settle must be called once: with what was really used, or with nil if the model did no work.
	Settle func(used *Tokens) error
}

// Cost prices tokens. A nil price is free.
func (p *Price) Cost(t Tokens) Money {
	if p == nil {
		return 0
	}
	forAnHour := cost(t.CacheWrite1h, p.CacheWrite1h)
	if p.CacheWrite1h == nil {
		forAnHour = max(cost(sum(t.CacheWrite1h, t.CacheWrite1h), p.Input), cost(t.CacheWrite1h, p.CacheWrite))
	}
	return Money(sum(cost(t.Input, p.Input), cost(t.Output, p.Output),
		cost(t.CachedRead, p.CachedRead, p.Input), cost(t.CacheWrite, p.CacheWrite, p.Input), forAnHour))
}

// cost applies the first price that is set, and rounds up.
func cost(tokens int64, prices ...*Money) int64 {
	for _, price := range prices {
		if price == nil || tokens <= 0 {
			continue
		}
		high, low := bits.Mul64(uint64(tokens), uint64(*price))
		if high >= pricedTokens/2 {
			return math.MaxInt64
		}
		whole, rest := bits.Div64(high, low, pricedTokens)
		return sum(int64(whole), int64(min(rest, 1)))
	}
	return 0
}

// sum ignores negative amounts and saturates, since counts come from outside services.
func sum(amounts ...int64) (total int64) {
	for _, amount := range amounts {
		total += min(max(amount, 0), math.MaxInt64-total)
	}
	return total
}
