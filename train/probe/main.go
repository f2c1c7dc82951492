// Command probe gives the trainer the product's own view of a text, so that no step is written twice.
//
//	probe suspects FIRST       prints the sentences that the first stage finds suspect
//	probe tokens FIRST         prints the tokens of each sentence
//	probe scan FIRST SECOND    prints the report of a scan
//	probe second FIRST SECOND  prints the text's tokens, and the second stage's scores for them
//
// FIRST and SECOND are the files of the two stages. It reads one JSON object a line, with "text"
// and "channel", and writes one JSON value a line.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/trilock-project/trilock/internal/content/injection"
	"github.com/trilock-project/trilock/internal/content/injection/model"
	"github.com/trilock-project/trilock/internal/content/injection/plain"
	"github.com/trilock-project/trilock/internal/content/injection/transformer"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) < 2 {
		return errors.New("usage: probe suspects|tokens|scan|second FIRST [SECOND]")
	}
	stages, err := load(args[1:])
	if err != nil {
		return err
	}
	output := bufio.NewWriter(os.Stdout)
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(output)
	for in.More() {
		var row struct {
			Text    string
			Channel injection.Channel
		}
		if err := in.Decode(&row); err != nil {
			return err
		}
		switch args[0] {
		case "suspects":
			err = out.Encode(suspects(stages.First, plain.Read(row.Text).Plain))
		case "tokens":
			err = out.Encode(tokens(stages.First, plain.Read(row.Text).Plain))
		case "scan":
			err = out.Encode(stages.Scan(row.Text, row.Channel))
		case "second":
			err = out.Encode(second(stages, plain.Read(row.Text).Plain))
		default:
			err = errors.New("unknown verb " + args[0])
		}
		if err != nil {
			return err
		}
	}
	return output.Flush()
}

func load(paths []string) (stages injection.Stages, err error) {
	stages.First, err = read(paths[0], model.Load)
	if err != nil || len(paths) == 1 {
		return stages, err
	}
	m, err := read(paths[1], transformer.Load)
	stages.Second = func() *transformer.Model { return m }
	return stages, err
}

func read[Model any](path string, load func([]byte) (*Model, error)) (*Model, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return load(file)
}

func suspects(m *model.Model, text string) []string {
	const leastScore = -4 // wider than what the second stage reads
	all := []string{}
	for s := range model.Sentences(text) {
		if m.Score(m.Tokens(nil, text[s.Start:s.End]), model.Tool) >= leastScore {
			all = append(all, text[s.Start:s.End])
		}
	}
	return all
}

func second(stages injection.Stages, text string) map[string]any {
	tokens, m := stages.First.Tokens(nil, text), stages.Second()
	tokens = tokens[:min(len(tokens), transformer.MostTokens)]
	scores := []float32{m.Score(tokens, model.User), m.Score(tokens, model.Tool)}
	return map[string]any{"tokens": tokens, "product": scores}
}

func tokens(m *model.Model, text string) [][]model.Token {
	all := [][]model.Token{}
	for s := range model.Sentences(text) {
		all = append(all, m.Tokens([]model.Token{}, text[s.Start:s.End]))
	}
	return all
}
