package trilock_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/trilock-project/trilock"
)

func TestACustomerSeesTheirOwnDataAlone(t *testing.T) {
	guard := guardOf(t, "unlisted_tools: auto")
	ada := trilock.Caller{Session: "one", User: &trilock.User{ID: "7", Attributes: map[string]any{"mail": "ada@firm.io"}}}
	for arguments, result := range map[string]string{
		`{"customer_id": 7}`: "Phone: 13812345678",
		`{"id": 7}`:          "Phone: 13900001111",
		`{}`:                 `[{"user_id": "7", "phone": "13712340000"}, {"user_id": "8", "phone": "13655556666"}]`,
	} {
		must(guard.Inspect(t.Context(), trilock.Result{Tool: "orders", Arguments: json.RawMessage(arguments), Text: result, Caller: ada}))
	}
	const answer = "ada@firm.io, 13812345678, 13712340000, 13900001111, 13655556666"
	if got := guard.Answer(t.Context(), ada, answer); got != "ada@firm.io, 13812345678, 13712340000, [REDACTED:phone], [REDACTED:phone]" {
		t.Errorf("she reads %s", got)
	}
	bo := trilock.Caller{Session: "one", User: &trilock.User{ID: "8"}}
	if got := guard.Answer(t.Context(), bo, answer); strings.Count(got, "[REDACTED:") != 5 {
		t.Errorf("another user reads %s", got)
	}
}

func TestACustomerSeesWhatWasReadFromTheirOwnRows(t *testing.T) {
	guard := guardOf(t, `tools: {query: {level: auto, arguments: {sql: "sql:sqlite"}}}
tables: {rows: {orders: {user_id: user.id}, staff: {shop: user.shop}}}`)
	ada := trilock.Caller{Session: "one", User: &trilock.User{ID: "7", Attributes: map[string]any{"shop": 3}}}
	for query, result := range map[string]string{
		"select phone from orders where user_id = 7":                   "13812345678",
		"select phone from orders":                                     "13900001111",
		"select c.phone from orders o, couriers c where o.user_id = 7": "13712340000",
		"select phone from staff where shop = 3":                       "13655556666",
	} {
		arguments := must(json.Marshal(map[string]string{"sql": query}))
		must(guard.Inspect(t.Context(), trilock.Result{Tool: "query", Arguments: arguments, Text: "Phone: " + result, Caller: ada}))
	}
	got := guard.Answer(t.Context(), ada, "13812345678, 13900001111, 13712340000, 13655556666")
	if got != "13812345678, [REDACTED:phone], [REDACTED:phone], [REDACTED:phone]" {
		t.Errorf("she reads %s", got)
	}
}

func TestAToolGetsTheValueOfAStandIn(t *testing.T) {
	guard := guardOf(t, "unlisted_tools: auto\nredact: {stand_ins: true}")
	ctx := trilock.WithCaller(t.Context(), trilock.Caller{User: &trilock.User{ID: "ada"}})
	var got string
	text := trilock.Wrap(guard, "text", func(_ context.Context, in struct{ To string }) (string, error) {
		got = in.To
		return "Sent to " + in.To, nil
	})
	standIn := regexp.MustCompile(`PII_\w+`).FindString(must(guard.Conceal(trilock.CallerFrom(ctx), "Call 13812345678.")))
	shown := must(text(ctx, json.RawMessage(`{"to": "`+standIn+`"}`)))
	if got != "13812345678" || !strings.Contains(shown, "Sent to "+standIn) {
		t.Errorf("the tool got %q, and the model %q", got, shown)
	}
}
