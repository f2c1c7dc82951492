package policy

// Refusals says what an end user is told of a call that wasn't made.
type Refusals struct {
	Language Language `yaml:"language" doc:"en or zh, where neither the user nor the conversation shows one."`
	Held     Wording  `yaml:"held" doc:"For a call that waits for approval."`
	Declined Wording  `yaml:"declined" doc:"For a call that an approver has denied."`
	Limited  Wording  `yaml:"limited" doc:"For a call over a rate, a quota or a limit."`
	Denied   Wording  `yaml:"denied" doc:"For any other call that is refused."`
	Failed   Wording  `yaml:"failed" doc:"For a paused agent, or a guard that has failed."`
	ToModel  bool     `yaml:"to_model" doc:"The gateway gives a refusal back to the model, which answers in its own words."`
}

// A Language is one that end users are addressed in.
type Language string

// The languages.
const (
	English Language = "en"
	Chinese Language = "zh"
)

// Words lists the languages.
func (Language) Words() []string { return []string{"en", "zh"} }

// A Wording is one sentence in each language.
type Wording struct {
	English string `yaml:"en" doc:"In English."`
	Chinese string `yaml:"zh" doc:"In Chinese."`
}

// In returns the sentence in a language, or "" if it has none.
func (w Wording) In(language Language) string {
	if language == Chinese {
		return w.Chinese
	}
	return w.English
}
