package message

import (
	"maps"
	"slices"
	syntax "text/template/parse"
)

// Reads is what the output of a template can depend on.
type Reads struct {
	// Labels are those that it reads by name, sorted.
	Labels []string
	// UnnamedLabels says that it also reads labels that cannot be told, as by ranging over them.
	UnnamedLabels bool
	// Annotations says that it reads some.
	Annotations bool
	// Route says that it reads the receiver or its route labels.
	Route bool
	// Fields says that it reads .Incident.Fields or .Incident.Fingerprint.
	Fields bool
}

// OnlyNamedLabels reports whether alerts of one severity that agree on Labels are all alike to the template.
func (r Reads) OnlyNamedLabels() bool {
	return !r.UnnamedLabels && !r.Annotations && !r.Route && !r.Fields
}

// LabelsRead says what source reads, also through the templates that it calls.
// It fails if source does not parse.
func (l *Library) LabelsRead(source string) (Reads, error) {
	t, err := l.parse(PlainText, "template", source)
	if t == nil {
		return Reads{}, err
	}
	return t.reads, nil
}

func readsOf(t *parsedTemplate) Reads {
	if t.Tree == nil {
		return Reads{}
	}
	r := reader{template: t, labels: map[string]bool{}, visited: map[templateCall]bool{}}
	r.list(t.Root, wholeData, variables{"$": wholeData})
	r.Labels = slices.Sorted(maps.Keys(r.labels))
	return r.Reads
}

// shape is the part of templateData that an expression gives.
type shape uint8

const (
	plainValue shape = iota // nothing from which labels can still be read
	wholeData
	incidentPart
	alertList
	oneAlert
	labelSet
)

type variables map[string]shape

type templateCall struct {
	name string
	dot  shape
}

// reader follows the data through a template without running it, so it sees every branch.
type reader struct {
	Reads
	template *parsedTemplate
	labels   map[string]bool
	visited  map[templateCall]bool
}

func (r *reader) list(list *syntax.ListNode, dot shape, outer variables) {
	if list == nil {
		return
	}
	vars := maps.Clone(outer)
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *syntax.ActionNode:
			if value := r.pipe(n.Pipe, dot, vars); len(n.Pipe.Decl) == 0 {
				r.useWhole(value)
			}
		case *syntax.IfNode:
			r.branch(&n.BranchNode, dot, vars, func(shape, variables) shape { return dot })
		case *syntax.WithNode:
			r.branch(&n.BranchNode, dot, vars, func(value shape, _ variables) shape { return value })
		case *syntax.RangeNode:
			r.branch(&n.BranchNode, dot, vars, func(value shape, inner variables) shape {
				element := r.element(value)
				for _, v := range n.Pipe.Decl {
					inner[v.Ident[0]] = plainValue
				}
				if last := len(n.Pipe.Decl) - 1; last >= 0 {
					inner[n.Pipe.Decl[last].Ident[0]] = element
				}
				return element
			})
		case *syntax.TemplateNode:
			call := templateCall{n.Name, r.pipe(n.Pipe, dot, vars)}
			if called := r.template.Lookup(n.Name); called != nil && called.Tree != nil && !r.visited[call] {
				r.visited[call] = true
				r.list(called.Root, call.dot, variables{"$": call.dot})
			}
		}
	}
}

// branch reads an if, a with or a range. enter gives the dot of its body.
func (r *reader) branch(n *syntax.BranchNode, dot shape, outer variables, enter func(value shape, inner variables) shape) {
	vars := maps.Clone(outer)
	r.list(n.List, enter(r.pipe(n.Pipe, dot, vars), vars), vars)
	r.list(n.ElseList, dot, vars)
}

func (r *reader) pipe(pipe *syntax.PipeNode, dot shape, vars variables) (value shape) {
	if pipe == nil {
		return plainValue
	}
	for _, command := range pipe.Cmds {
		r.useWhole(value) // what is piped on
		value = r.command(command.Args, dot, vars)
	}
	for _, v := range pipe.Decl {
		if pipe.IsAssign { // it may be read again where this branch has ended
			r.useWhole(value)
		} else {
			vars[v.Ident[0]] = value
		}
	}
	return value
}

func (r *reader) command(words []syntax.Node, dot shape, vars variables) shape {
	var function string
	if name, ok := words[0].(*syntax.IdentifierNode); ok {
		function = name.Ident
	}
	value, args := r.operand(words[0], dot, vars), words[1:]
	if len(args) > 0 && (function == "index" || function == "slice" || function == "len") {
		value, args = r.operand(args[0], dot, vars), args[1:]
	}
	for _, arg := range args {
		if key, ok := arg.(*syntax.StringNode); ok && function == "index" && value == labelSet {
			r.labels[key.Text], value = true, plainValue
		} else if r.useWhole(r.operand(arg, dot, vars)); function == "index" {
			value = r.element(value)
		}
	}
	if function == "len" && value == alertList {
		return plainValue
	}
	return value
}

func (r *reader) operand(node syntax.Node, dot shape, vars variables) shape {
	switch n := node.(type) {
	case *syntax.DotNode:
		return dot
	case *syntax.FieldNode:
		return r.fields(dot, n.Ident)
	case *syntax.VariableNode:
		return r.fields(vars[n.Ident[0]], n.Ident[1:])
	case *syntax.ChainNode:
		return r.fields(r.operand(n.Node, dot, vars), n.Field)
	case *syntax.PipeNode:
		return r.pipe(n, dot, vars)
	case *syntax.IdentifierNode:
		r.Route = r.Route || n.Ident == routeLabelsFunc
	}
	return plainValue
}

func (r *reader) fields(value shape, names []string) shape {
	for _, name := range names {
		value = r.field(value, name)
	}
	return value
}

// labelSetMethods are those of Alertmanager's KV.
var labelSetMethods = []string{"SortedPairs", "Remove", "Names", "Values", "String"}

func (r *reader) field(of shape, name string) shape {
	switch {
	case of == plainValue:
	case of == labelSet && slices.Contains(labelSetMethods, name):
		r.UnnamedLabels = true
	case of == labelSet:
		r.labels[name] = true
	case of == incidentPart:
		r.Fields = r.Fields || name == "Fields" || name == "Fingerprint"
	case of == alertList, name == "Alerts":
		return alertList
	case name == "Data":
		return wholeData
	case name == "Incident":
		return incidentPart
	case name == "Labels", name == "CommonLabels", name == "GroupLabels":
		return labelSet
	case name == "Annotations", name == "CommonAnnotations":
		r.Annotations = true
	case name == "Receiver", name == "RouteLabels":
		r.Route = true
	case name == "Fingerprint":
		r.UnnamedLabels = true
	}
	return plainValue
}

// element is what ranging over a value or indexing it gives.
func (r *reader) element(of shape) shape {
	if of == alertList {
		return oneAlert
	}
	r.useWhole(of)
	return plainValue
}

// useWhole notes that a value is printed or given to a function, which may read any of it.
func (r *reader) useWhole(value shape) {
	r.UnnamedLabels = r.UnnamedLabels || value != plainValue
}
