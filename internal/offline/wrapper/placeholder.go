package wrapper

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// variable is filled in by envsubst, Flux, Kustomize, Terraform, ERB or a person.
	variable = `\$\{[^{}\n]+\}|\$\([A-Za-z_]\w*\)|<%=[^\n]*?%>|\b__[A-Z][A-Z0-9_]*__\b|\$[A-Z][A-Z0-9_]+\b`
	// wholeValue would be ordinary text, or a template's variable, within a longer one.
	wholeValue = `^(\$[A-Za-z_]\w*|<[A-Za-z][\w -]*>|<path:[^<>]+>|ENC\[.*\]|ref\+\w+://.*)$`
)

var (
	placeholder = regexp.MustCompile(variable)
	whole       = regexp.MustCompile(wholeValue)
	expression  = regexp.MustCompile(`{{.*?}}`)
	// foreign matches an expression of Helm, Jinja or Consul Template, which Alertmanager could not run.
	foreign = regexp.MustCompile(`[\s({$]\.(Values|Release|Chart|Env)\.|^{{-?\s*((include|required|env|getenv|lookup)[\s(]|[A-Za-z_][\w.]*\s*(\|.*)?-?}})`)
	keyword = regexp.MustCompile(`^{{-?\s*(end|else|break|continue|nil|true|false|now)\b`)

	// bareValue matches a line whose value starts with an expression, outside quotes.
	bareValue   = regexp.MustCompile(`(?m)^ *(- +|(- +)?["']?[\w.-]+["']?: +)(\[ *)?{{.*$`)
	hidden      = regexp.MustCompile(`\$ALERTGATE_EXPRESSION_(\d+)_`)
	controlLine = regexp.MustCompile(`(?m)^ *({%|%{|{{-? *(if|range|with|include|toYaml|tpl)\b).*$`)
)

// FillPlaceholders replaces with filling whatever some tool, or a person, fills in before a value is used.
func FillPlaceholders(value, filling string) string {
	if whole.MatchString(value) {
		return filling
	}
	var out strings.Builder
	last := 0
	for _, at := range expression.FindAllStringIndex(value, -1) {
		found := value[at[0]:at[1]]
		if foreign.MatchString(found) && !keyword.MatchString(found) {
			found = filling
		}
		out.WriteString(placeholder.ReplaceAllLiteralString(value[last:at[0]], filling) + found)
		last = at[1]
	}
	return out.String() + placeholder.ReplaceAllLiteralString(value[last:], filling)
}

// HasPlaceholder reports whether a value is not the one that will be used.
func HasPlaceholder(value string) bool { return FillPlaceholders(value, "") != value }

// bareExpressions are those such as {{ .Values.key }} that stand without quotes,
// where YAML takes them for mappings. A variable stands in for each while the file is read.
type bareExpressions []string

func (b *bareExpressions) hide(text string) string {
	numbers := map[string]int{}
	return bareValue.ReplaceAllStringFunc(text, func(line string) string {
		return expression.ReplaceAllStringFunc(line, func(found string) string {
			if !HasPlaceholder(found) {
				return found
			}
			if _, ok := numbers[found]; !ok {
				numbers[found], *b = len(*b), append(*b, found)
			}
			return fmt.Sprintf("$ALERTGATE_EXPRESSION_%d_", numbers[found])
		})
	})
}

func (b *bareExpressions) restore(text string) string {
	return hidden.ReplaceAllStringFunc(text, func(name string) string {
		if i, err := strconv.Atoi(hidden.FindStringSubmatch(name)[1]); err == nil && i < len(*b) {
			return (*b)[i]
		}
		return name
	})
}

// hasBareExpression looks for a mapping whose key is a mapping, as YAML reads {{ x }}.
func hasBareExpression(nodes ...*yaml.Node) bool {
	return slices.ContainsFunc(nodes, func(node *yaml.Node) bool {
		return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode || hasBareExpression(node.Content...)
	})
}

// explainControlLine adds the likely cause to a syntax error in a file that is itself a template.
func explainControlLine(err error, text, name string) error {
	at := controlLine.FindStringIndex(text)
	if at == nil {
		return err
	}
	return fmt.Errorf("%w\n%s:%d: if a tool such as Helm makes lines of the file from this one, import what it renders", err, name, 1+strings.Count(text[:at[0]], "\n"))
}
