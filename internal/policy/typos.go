package policy

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/trilock-project/trilock/internal/wordlist"
)

const (
	// namingSections list names and paths, where a slip in typing is valid YAML that matches nothing.
	namingSections = "tools roles files network tables rules"
	// proseKeys hold text of any kind.
	proseKeys = "schema when reason"
)

// findTypos reports the first key or value under node that was probably not meant as YAML reads it.
// lines are the file's, and section is the top-level key that node lies under.
func findTypos(node *yaml.Node, section string, lines []string) error {
	if node.Kind == yaml.ScalarNode {
		return at(node, typoIn(node, wordlist.Has(namingSections, section), lines))
	}
	for i, child := range node.Content {
		under := section
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			key := node.Content[i-1].Value
			if wordlist.Has(proseKeys, key) {
				continue
			}
			if under == "" {
				under = key
			}
		}
		if err := findTypos(child, under, lines); err != nil {
			return err
		}
	}
	return nil
}

func typoIn(node *yaml.Node, isName bool, lines []string) error {
	text, unquoted := node.Value, node.Style == 0
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	outsideBraces, _, _ := strings.Cut(text, "{")
	switch {
	case isInvisible(first) || isInvisible(last):
		return fmt.Errorf("%+q begins or ends with an invisible character, such as a no-break space; remove it", text)
	case unquoted && isQuote(first), isName && isQuote(first) && isQuote(last):
		return fmt.Errorf(`the quotation marks in %s would be part of the text; write one pair of straight ones, "like this"`, text)
	case !isName:
		return nil
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0,
		unquoted && node.Line <= len(lines) && !strings.Contains(lines[node.Line-1], text):
		return fmt.Errorf("%q runs over several lines and is read as one entry; start each item with a dash, all in one column", text)
	case unquoted && strings.ContainsAny(outsideBraces, ",;，；、"):
		return fmt.Errorf("%q is read as one entry; write a list as [a, b] with plain commas, or put one name in quotes", text)
	case strings.HasSuffix(text, "＊") || strings.HasPrefix(text, "＊") || strings.HasPrefix(text, "～/") ||
		unquoted && strings.Contains(text, "／"):
		return fmt.Errorf("%q has a full-width sign, which is read as part of a name; write a plain *, / or ~, or quote a name that has ／", text)
	case strings.HasPrefix(text, "!") || strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		return fmt.Errorf("an entry can't begin with !, as a list has no exceptions; name what it should cover")
	}
	return nil
}

func isQuote(r rune) bool { return r == '`' || unicode.Is(unicode.Quotation_Mark, r) }

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}
