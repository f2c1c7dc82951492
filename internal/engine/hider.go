package engine

import "github.com/trilock-project/trilock/internal/content/redact"

// Hider returns what hides in a text all that would be hidden in a tool's result, for text that
// goes to a model outside any conversation.
func (g *Guard) Hider(caller Caller) (func(text string) string, error) {
	hiding := g.Policy().Hiding()
	if hiding.StandIns {
		hiding.Results &^= redact.Personal
	}
	secrets, _ := g.place.Secrets.Current()
	redactor := g.Redactor().With(secrets)
	conceal, err := g.Concealer(caller)
	return func(text string) string {
		hidden, _ := redactor.Text(text, hiding.Results)
		return conceal(hidden)
	}, err
}
