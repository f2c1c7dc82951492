// Package quota counts an agent's use over rolling windows, and says when it has had enough.
package quota

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Limits is the policy's quotas section. Nil is no limit, and 0 allows nothing.
type Limits struct {
	LLMCallsPerHour        *int64 `yaml:"llm_calls_per_hour" doc:"Model calls in any hour; null for no limit.."`
	ToolCallsPerHour       *int64 `yaml:"tool_calls_per_hour" doc:"Allowed tool calls in any hour; null for no limit.."`
	TokensPerHour          *int64 `yaml:"tokens_per_hour" doc:"Model tokens in any hour, cached ones included; null for no limit.."`
	FileWritesPerHour      *int64 `yaml:"file_writes_per_hour" doc:"File writes in any hour; null for no limit.."`
	NetworkRequestsPerHour *int64 `yaml:"network_requests_per_hour" doc:"Network requests in any hour; null for no limit.."`
	TotalCostUSDPerDay     *Money `yaml:"total_cost_usd_per_day" doc:"Model cost in USD in any 24 hours; null for no limit.."`
}

// Validate refuses negative limits.
func (l Limits) Validate() error {
	for meter, limit := range l.ByMeter() {
		if limit != nil && *limit < 0 {
			return fmt.Errorf("%s can't be negative: write null for no limit", Meter(meter))
		}
	}
	return nil
}

// Clone returns limits that share no value with these.
func (l Limits) Clone() Limits {
	return Limits{
		clone(l.LLMCallsPerHour), clone(l.ToolCallsPerHour), clone(l.TokensPerHour),
		clone(l.FileWritesPerHour), clone(l.NetworkRequestsPerHour), clone(l.TotalCostUSDPerDay),
	}
}

func clone[T any](limit *T) *T {
	if limit == nil {
		return nil
	}
	return new(*limit)
}

// ByMeter lists the limits by [Meter].
func (l Limits) ByMeter() [meters]*int64 {
	return [meters]*int64{l.LLMCallsPerHour, l.ToolCallsPerHour, l.TokensPerHour,
		l.FileWritesPerHour, l.NetworkRequestsPerHour, (*int64)(l.TotalCostUSDPerDay)}
}

// A Meter is one of the things that quotas count.
type Meter int

// The meters, in the order of [Limits].
const (
	LLMCalls Meter = iota
	ToolCalls
	TokenCount
	FileWrites
	NetworkRequests
	Cost
	meters
)

// String is the meter's key in a policy.
func (m Meter) String() string {
	return [meters]string{"llm_calls_per_hour", "tool_calls_per_hour", "tokens_per_hour",
		"file_writes_per_hour", "network_requests_per_hour", "total_cost_usd_per_day"}[m]
}

func (m Meter) period() time.Duration {
	if m == Cost {
		return day
	}
	return time.Hour
}

func (m Meter) format(amount int64) string {
	if m == Cost {
		return Money(amount).String()
	}
	return strconv.FormatInt(amount, 10)
}

// A Gauge is one meter's reading.
type Gauge struct {
	Name string `json:"name"`
	// Used includes open reservations. It and Limit are exact decimal numbers; Limit is empty when there is none.
	Used  string `json:"used"`
	Limit string `json:"limit,omitempty"`
	// Share is Used over Limit, for a bar.
	Share float64 `json:"share"`
}

const day = 24 * time.Hour

// A Rate limits the calls of one tool by one agent, for one user. In a policy it reads 5/minute. The zero Rate is no limit.
type Rate struct {
	Calls int64
	Per   time.Duration
}

var units = [...]struct {
	names  string
	period time.Duration
}{{"second sec s", time.Second}, {"minute min m", time.Minute}, {"hour hr h", time.Hour}, {"day d", day}}

// UnmarshalText reads 5/second, 5/minute, 5/hour, 5/day, or a duration such as 5/10m.
func (r *Rate) UnmarshalText(text []byte) error {
	count, unit, _ := strings.Cut(strings.ToLower(string(text)), "/")
	unit = strings.TrimSpace(unit)
	per, _ := time.ParseDuration(unit)
	for _, known := range units {
		for name := range strings.FieldsSeq(known.names) {
			if unit == name || len(name) > 1 && unit == name+"s" {
				per = known.period
			}
		}
	}
	calls, err := strconv.ParseInt(strings.TrimSpace(count), 10, 64)
	if err != nil || calls < 1 || per < time.Second || per > 366*day {
		return fmt.Errorf("%q is not a rate: write one or more calls per second, minute, hour or day, such as 5/minute", text)
	}
	*r = Rate{calls, per}
	return nil
}

// MarshalText writes the rate as a policy does.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func (r Rate) String() string {
	if r.Calls == 0 {
		return ""
	}
	for _, known := range units {
		if known.period == r.Per {
			return fmt.Sprintf("%d/%s", r.Calls, strings.Fields(known.names)[0])
		}
	}
	return fmt.Sprintf("%d/%s", r.Calls, r.Per)
}
