package quota

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// A Quantity is an exact amount of whatever a limit sums, in millionths. In a policy it is a decimal number.
type Quantity int64

// One is a whole unit, and what a call counts as where a limit sums nothing.
const One Quantity = 1e6

const maxQuantity = 1e12

// QuantityOf reads a number to the 15 digits that a float keeps of a decimal, so that 0.1 × 3 is 0.3. It rounds
// up what is finer than a millionth. A negative number is 0, and one too large for any limit stays so.
func QuantityOf(number float64) (Quantity, error) {
	switch {
	case math.IsNaN(number):
		return 0, fmt.Errorf("%v is not an amount", number)
	case number <= 0:
		return 0, nil
	case number > maxQuantity:
		return math.MaxInt64, nil
	}
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', 15, 64))
	exact.Mul(exact, big.NewRat(int64(One), 1))
	whole := Quantity(new(big.Int).Quo(exact.Num(), exact.Denom()).Int64())
	if !exact.IsInt() {
		whole++
	}
	return whole, nil
}

// UnmarshalText reads a limit's maximum, with no rounding.
func (q *Quantity) UnmarshalText(text []byte) error {
	number, err := strconv.ParseFloat(string(text), 64)
	if err == nil {
		*q, err = QuantityOf(number)
	}
	if read, _ := strconv.ParseFloat(q.String(), 64); err != nil || read != number || number > maxQuantity {
		return fmt.Errorf("%q is not a maximum: write a number from 0 to 1000000000000, with at most 6 decimals", text)
	}
	return nil
}

func (q Quantity) String() string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%06d", q/One, q%One), "0"), ".")
}

// A Tally is what one call adds to one of the policy's limits.
type Tally struct {
	// Name is the limit's, and Key a hash of the value of its `per`.
	Name, Key string
	// Team is set for a team's own limit, whose totals no other team shares.
	Team string
	// Amount and Max are each a [Quantity].
	Amount, Max int64
	Window      time.Duration
	// Asks says that a person may let a call pass the limit. Approvers, if set, is their group.
	Asks      bool
	Approvers string
}

// TallyDemand returns what a call asks of the limit whose ledger this is.
func (l *Ledger) TallyDemand(t Tally) Demand {
	return Demand{l.Window("limit", t.Window), t.Amount, &t.Max, t.Name, func(used int64) string {
		return fmt.Sprintf("The limit %s is %s in %s, of which %s is used, and this call needs %s.",
			t.Name, Quantity(t.Max), t.Window, Quantity(used), Quantity(t.Amount))
	}}
}
