package gateway

import (
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/serve/server"
)

const phone = "13812345678"

func (w way) asUser(user string) {
	w.header.Set(server.UserHeader, user)
	w.header.Set(waitHeader, "0")
}

func TestAnEndUserReadsNoRuleOrCommand(t *testing.T) {
	eachWay(t, "refusals: {denied: {zh: 本店不支持。}}\n", func(w way) {
		w.asUser("ada")
		w.say(turn{calls: []toolCall{{"c1", "deploy", `{}`}}})
		held := w.ask(hello)
		w.equal(held.Text, "This needs to be approved by our team first. We have passed it on to them.")
		request := must(w.server.Store.Requests(w.Context()))[0].ID
		w.has(held.body, `"refusals":[{"decision":"ask","rule":"tool-level","tool":"deploy","call_id":"c1","request_id":"`+request+`"`)
		if !w.stream {
			w.equal(held.header.Get(refusalHeader), `ask;rule="tool-level";request="`+request+`"`)
		}
		w.say(turn{calls: []toolCall{wipeCall}})
		w.equal(w.ask(said{user: "全部删掉"}).Text, "本店不支持。")
		w.equal(w.ask(hello).Text, "Sorry, I can't do that here.")
	})
}

func TestARefusalCanGoBackToTheModel(t *testing.T) {
	eachWay(t, "refusals: {to_model: true}\n", func(w way) {
		w.asUser("ada")
		w.follow(func(request gjson.Result) turn {
			if strings.Contains(request.Raw, "The tool wipe is denied.") {
				return turn{text: []string{"I may not wipe it."}}
			}
			return turn{calls: []toolCall{wipeCall}}
		})
		reply := w.ask(hello)
		w.equal(reply.Text, "I may not wipe it.")
		w.equal(len(reply.Calls), 0)
	})
}

func TestTheModelCanCorrectAQuery(t *testing.T) {
	const all, own = `{"sql":"select item from orders"}`, `{"sql":"select item from orders where customer = 'ada'"}`
	eachWay(t, "refusals: {to_model: true}\ntables: {rows: {orders: {customer: user.id}}}\n", func(w way) {
		w.follow(func(request gjson.Result) turn {
			if strings.Contains(request.Raw, "corrected query") {
				return turn{calls: []toolCall{{"c2", "query", own}}}
			}
			return turn{calls: []toolCall{{"c1", "query", all}}}
		})
		w.asUser("ada")
		reply := w.ask(hello)
		w.equal(reply.Calls, []toolCall{{"c1", "query", own}})
		w.lacks(reply.body, "select item from orders\\\"")
		w.asUser("bo") // the correction is judged too
		reply = w.ask(hello)
		w.equal(len(reply.Calls), 0)
		w.has(reply.body, `"rule":"tables-rows"`)
	})
}

func TestTheProviderSeesOnlyStandIns(t *testing.T) {
	eachWay(t, "redact: {stand_ins: true}\n", func(w way) {
		w.asUser("ada")
		w.ask(said{user: "My number is " + phone + "."})
		w.lacks(w.last().body, phone)
		standIn := regexp.MustCompile(`PII_phone_\w+`).FindString(w.last().body)
		w.say(turn{text: []string{"I will text " + standIn[:2], standIn[2:15], standIn[15:] + "."}, calls: []toolCall{{"c1", "mail", `{"to":"` + standIn + `"}`}}})
		own := w.ask(hello)
		w.equal(own.Text, "I will text "+phone+".")
		w.equal(own.Calls, []toolCall{{"c1", "mail", `{"to":"` + phone + `"}`}})

		w.asUser("bo")
		other := w.ask(hello)
		w.lacks(other.body, phone)
		w.has(other.body, `"rule":"redacted-value"`)
	})
}

func TestTheProvidersOwnFieldsNameTheUser(t *testing.T) {
	f := newFixture(t, "rules: [{name: only-ada, when: \"user.id != 'ada'\", then: deny}]\n")
	f.say(turn{calls: []toolCall{weatherCall}})
	for path, field := range map[string]string{chatPath: "user", responsesPath: "safety_identifier", messagesPath: "metadata.user_id"} {
		for user, calls := range map[string]int{"ada": 1, "bo": 0, "": 0} {
			f.equal(len(f.post(path, set(requestFor(path, false, hello), field, user)).Calls), calls)
		}
	}
}

func TestTheLanguageOfAMessage(t *testing.T) {
	for message, want := range map[string]string{
		"退款": "zh", "我的 iPhone 16 Pro Max 坏了": "zh", "please refund my 龙井 tea": "en", "返金してください": "en", "ok 899": "",
	} {
		if got := languageOf(message); got != want {
			t.Errorf("%s: got %q, want %q", message, got, want)
		}
	}
}
