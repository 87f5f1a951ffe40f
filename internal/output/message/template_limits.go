package message

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	syntax "text/template/parse"
	"time"
)

// text/template cannot be cancelled, but it stops when a write fails. So every
// loop and every named template is made to write a checkpoint, and the writer
// keeps the limits.
const (
	maxTemplateSteps = 1_000_000
	maxTemplateTime  = time.Second
	// Unwinding nested loops takes time by the square of their depth.
	maxTemplateDepth = 200
)

var (
	errEnough  = errors.New("more output than any message holds")
	errTooLong = fmt.Errorf("it took more than %d loop turns and template calls", maxTemplateSteps)
	errTooSlow = fmt.Errorf("it ran for more than %s", maxTemplateTime)
	errTooDeep = fmt.Errorf("it nested templates more than %d deep", maxTemplateDepth)
)

// checkpoint is a byte of template text that the writer recognises by its memory
// address, so that ordinary output is never mistaken for it.
type checkpoint [1]byte

var loopTurn, templateStart, templateEnd checkpoint

func (c *checkpoint) node() syntax.Node {
	return &syntax.TextNode{NodeType: syntax.NodeText, Text: c[:]}
}

func (c *checkpoint) is(p []byte) bool { return len(p) == 1 && &p[0] == &c[0] }

// addCheckpoints prepares templates for execute. Each must get them only once.
func addCheckpoints(templates []*template.Template) {
	for _, named := range templates {
		if named.Tree == nil {
			continue
		}
		visitNodes(func(node syntax.Node) {
			if loop, ok := node.(*syntax.RangeNode); ok {
				loop.List.Nodes = slices.Insert(loop.List.Nodes, 0, loopTurn.node())
			}
		}, named.Root)
		named.Root.Nodes = slices.Concat([]syntax.Node{templateStart.node()}, named.Root.Nodes, []syntax.Node{templateEnd.node()})
	}
}

// visitNodes visits the actions and texts in lists, at any depth.
func visitNodes(visit func(syntax.Node), lists ...*syntax.ListNode) {
	for _, list := range lists {
		if list == nil {
			continue
		}
		for _, node := range list.Nodes {
			visit(node)
			switch n := node.(type) {
			case *syntax.IfNode:
				visitNodes(visit, n.List, n.ElseList)
			case *syntax.WithNode:
				visitNodes(visit, n.List, n.ElseList)
			case *syntax.RangeNode:
				visitNodes(visit, n.List, n.ElseList)
			}
		}
	}
}

// execute runs t within the limits. Too much output is cut, and is no error.
func execute(t *template.Template, data *templateData) (string, error) {
	output := boundedOutput{started: time.Now()}
	err := t.Execute(&output, data)
	if errors.Is(err, errEnough) {
		err = nil
	}
	return output.text.String(), err
}

type boundedOutput struct {
	text         strings.Builder
	started      time.Time
	steps, depth int
}

func (o *boundedOutput) Write(p []byte) (int, error) {
	switch {
	case o.text.Len() > 4*maxTextBytes:
		return 0, errEnough
	case templateStart.is(p):
		o.depth++
		return len(p), o.step()
	case templateEnd.is(p):
		o.depth--
		return len(p), nil
	case loopTurn.is(p):
		return len(p), o.step()
	}
	return o.text.Write(p)
}

func (o *boundedOutput) step() error {
	o.steps++
	switch {
	case o.steps > maxTemplateSteps:
		return errTooLong
	case o.depth > maxTemplateDepth:
		return errTooDeep
	case time.Since(o.started) > maxTemplateTime:
		return errTooSlow
	}
	return nil
}
