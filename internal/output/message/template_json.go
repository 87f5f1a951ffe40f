package message

import (
	"bytes"
	"slices"
	syntax "text/template/parse"
)

// WritesJSON reports whether the template of one of the Values makes JSON itself: it prints
// what toJson or len gives, or spells out a brace or a bracket. What any other gives is
// text, even if an alert makes it look like JSON.
func (r *Renderer) WritesJSON(name string) (writes bool) {
	t := r.templates.values[name]
	if t == nil {
		return false
	}
	for _, named := range t.Templates() {
		if named.Tree == nil {
			continue
		}
		visitNodes(func(node syntax.Node) {
			switch n := node.(type) {
			case *syntax.TextNode:
				writes = writes || bytes.ContainsAny(n.Text, "{[")
			case *syntax.ActionNode:
				writes = writes || slices.ContainsFunc(n.Pipe.Cmds, givesJSON)
			}
		}, named.Root)
	}
	return writes
}

func givesJSON(command *syntax.CommandNode) bool {
	function, ok := command.Args[0].(*syntax.IdentifierNode)
	return ok && (function.Ident == "toJson" || function.Ident == "len")
}
