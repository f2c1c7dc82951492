package quota

import (
	"math"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/trilock-project/trilock/internal/testenv"
)

func TestPricesAreExact(t *testing.T) {
	var price Price
	if err := yaml.Unmarshal([]byte("{input: 0.1, output: 15, cached_read: 0.0375}"), &price); err != nil {
		t.Fatal(err)
	}
	for tokens, want := range map[Tokens]string{
		{Input: 3_000_000}: "0.30", {CachedRead: 1}: "0.0000000375", {CacheWrite: 10, Output: 1}: "0.000016", {Input: -5}: "0.00",
		{Input: math.MaxInt64, Output: math.MaxInt64}: Money(math.MaxInt64).String(),
	} {
		if got := price.Cost(tokens).String(); got != want {
			t.Errorf("%+v costs %s, want %s", tokens, got, want)
		}
	}
	for _, bad := range []string{"", ".", "-1", "1,50", "1e99999999", "1/3", "0x10", "0.0000000000001", "1000001"} {
		if new(Money).UnmarshalText([]byte(bad)) == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}

func TestRates(t *testing.T) {
	for text, want := range map[string]string{
		"5/minute": "5/minute", "5 / Min": "5/minute", "2/hours": "2/hour", "1/d": "1/day", "3/10m": "3/10m0s",
		"0/minute": "", "5": "", "5/ms": "", "5/week": "", "1.5/hour": "",
	} {
		var rate Rate
		if err := rate.UnmarshalText([]byte(text)); rate.String() != want || (err == nil) == (want == "") {
			t.Errorf("%q gave %q, %v", text, rate, err)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("2.50")
	f.Add("5/90s")
	f.Fuzz(func(t *testing.T, text string) {
		var money, moneyAgain Money
		if money.UnmarshalText([]byte(text)) == nil && (moneyAgain.UnmarshalText([]byte(money.String())) != nil || money != moneyAgain) {
			t.Errorf("%q became %s", text, money)
		}
		var rate, rateAgain Rate
		if rate.UnmarshalText([]byte(text)) == nil && (rateAgain.UnmarshalText([]byte(rate.String())) != nil || rate != rateAgain) {
			t.Errorf("%q became %s", text, rate)
		}
	})
}

// The reference keeps every call. No hour may hold more than the limit, a refusal must be due to the
// last hour and a slot, and the time to retry must be right.
func TestLedgerAgainstEveryCallKept(t *testing.T) {
	testenv.Property(t, func(t *rapid.T) {
		limit, now := rapid.Int64Range(1, 200).Draw(t, "limit"), time.Unix(1_800_000_000, 0)
		limits, kept := Limits{TokensPerHour: &limit}, map[time.Time]int64{}
		within := func(period time.Duration) (total int64) {
			for at, amount := range kept {
				if now.Sub(at) < period {
					total += amount
				}
			}
			return total
		}
		stored := []byte("{}")
		for range 200 {
			var ledger Ledger
			if err := json.Unmarshal(stored, &ledger); err != nil {
				t.Fatal(err)
			}
			now = now.Add(time.Duration(rapid.IntRange(0, 400_000).Draw(t, "wait")) * time.Millisecond)
			want := Amounts{TokenCount: rapid.Int64Range(1, limit).Draw(t, "tokens")}
			demands := ledger.Demands(limits, want)
			if refusal := demands.Check(now); refusal != nil {
				if within(time.Hour+time.Hour/slots)+want[TokenCount] <= limit {
					t.Fatalf("refused needlessly: %s", refusal.Reason)
				}
				if now = now.Add(refusal.RetryAfter); demands.Check(now) != nil {
					t.Fatalf("refused again after: %s", refusal.Reason)
				}
			}
			demands.Charge(now)
			if kept[now] += want[TokenCount]; within(time.Hour) > limit || len(ledger.MeterWindow(TokenCount).Entries) > slots+1 {
				t.Fatalf("%d of %d used, in %d entries", within(time.Hour), limit, len(ledger.MeterWindow(TokenCount).Entries))
			}
			stored, _ = json.Marshal(&ledger)
		}
	})
}

func TestAnHourInTheCacheCostsTwiceTheInput(t *testing.T) {
	price := Price{Input: new(3 * Dollar), Output: new(15 * Dollar), CacheWrite: new(Dollar * 375 / 100)}
	tokens := Tokens{CacheWrite: 1e6, CacheWrite1h: 1e6}
	if got := price.Cost(tokens).String(); got != "9.75" {
		t.Errorf("by default it costs %s", got)
	}
	price.CacheWrite1h = new(5 * Dollar)
	if got := price.Cost(tokens).String(); got != "8.75" {
		t.Errorf("at its own price it costs %s", got)
	}
}
