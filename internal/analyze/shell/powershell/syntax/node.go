// Package syntax parses the ordinary part of PowerShell. Anything else, such as a class, a trap or a splatted
// argument, is an error.
package syntax

import "errors"

// A Node is a part of a script. Its kind says what its text and parts are.
type Node struct {
	Kind  Kind
	Text  string
	Parts []*Node
}

// A Kind is a sort of node.
type Kind uint8

// The kinds of statements.
const (
	Block     Kind = iota // statements; also (…) and $(…)
	Chain                 // pipelines, with an Operator between each two
	Pipeline              // stages
	Command               // its name, arguments and redirections; Text is &, a dot or nothing
	Output                // an expression that starts a pipeline, and its redirections
	Parameter             // Text is its name; a value that follows a colon is its part
	Redirect              // Text is the operator, such as 2>>; the file is its part
	Assign                // Text is the operator; the target and the value
	If                    // conditions and blocks in turn, and perhaps a last block
	Loop                  // what is repeated
	ForEach               // Text is the variable; the items and the block
	Try                   // the block, and those that catch and finish
	Function              // Text is its name; its statements
	Declare               // the parameters of a function or script: each a Variable whose parts are its Type and any default
	Jump                  // return, exit and their like, perhaps with a value
)

// The kinds of expressions.
const (
	Literal   Kind = iota + Jump + 1 // Text
	Word                             // an argument without quotes at its start; its parts are joined
	String                           // its parts are joined
	Variable                         // Text is its name, with any drive or scope
	Array                            // the statements of @(…), or items; Text is a comma if only commas part them
	Hash                             // keys and values in turn
	Script                           // the statements of {…}
	Type                             // Text is [TYPE], or a property such as [TYPE]::NAME
	Cast                             // Text is [TYPE]; the operand
	Static                           // Text is [TYPE]::NAME; the arguments
	Member                           // Text is its name; the object
	Method                           // Text is its name; the object and the arguments
	Index                            // the object and the index
	Unary                            // Text is the operator; the operand
	Operation                        // operands, with an Operator between each two, whatever their precedence
	Operator                         // Text, in lower case
)

// ErrTooDeep is the error for a script that is nested past the parser's limit.
var ErrTooDeep = errors.New("the command is nested too deeply")

func node(kind Kind, text string, parts ...*Node) *Node { return &Node{kind, text, parts} }

func (n *Node) add(parts ...*Node) { n.Parts = append(n.Parts, parts...) }

// Plain returns the text of a word or string that has nothing to expand.
func (n *Node) Plain() (text string, ok bool) {
	if n.Kind != Word && n.Kind != String || len(n.Parts) != 1 || n.Parts[0].Kind != Literal {
		return "", false
	}
	return n.Parts[0].Text, true
}
