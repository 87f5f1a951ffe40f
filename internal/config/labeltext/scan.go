package labeltext

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/alertmanager/pkg/labels"
)

// term is a pair, or a plain word if it has no name.
type term struct {
	name, value string
	match       labels.MatchType
	quoted      bool
	annotation  bool
}

const (
	bareName   = `[\pL\pN_][\pL\pN_.:/-]*`
	anyName    = `(?:` + bareName + `|["'“‘][^"'”’\n]+["'”’])`
	pairStart  = anyName + `[ \t]*(?:=|!=|!~)`
	bulletMark = `[-*•][ \t]+`
)

var (
	gap            = regexp.MustCompile(`^[\s\v\pZ\x{85},;]+`)
	blanks         = regexp.MustCompile(`^[ \t]*`)
	bullet         = regexp.MustCompile(`^` + bulletMark)
	heading        = regexp.MustCompile(`^(?i:labels|annotations):[ \t]*(?:\n|$|` + bulletMark + `)`)
	listHeading    = regexp.MustCompile(`^(?i:labels):[ \t]+`)
	endInList      = regexp.MustCompile(`\n|$|, ` + bareName + `=`)
	startsPair     = regexp.MustCompile(`^` + pairStart)
	source         = regexp.MustCompile(`^Source: \S*`)
	opening        = regexp.MustCompile(`^(?:` + bareName + `)?\{`)
	sample         = regexp.MustCompile(`^\s+1\s*$`)
	name           = regexp.MustCompile(`^` + bareName)
	operator       = regexp.MustCompile(`^(?:[ \t]*(?:=[=~>]*|![=~]+)|[<>~]=?)`)
	colon          = regexp.MustCompile(`^[ \t]*:`)
	word           = regexp.MustCompile(`^[^\s\v\pZ\x{85}]+`)
	pairAhead      = regexp.MustCompile(`^[ \t]+` + pairStart)
	endOfWord      = regexp.MustCompile(`[,;]*(?:\s|$)|[,;]` + pairStart)
	endInSet       = regexp.MustCompile(`[\s,]|\}(?:\s|$)`)
	endOfItem      = regexp.MustCompile(`\n|$|[ \t]+(?:` + bulletMark + pairStart + `|Annotations:|Source: )`)
	endOfEntry     = regexp.MustCompile(`,?(?:\n|$)|,[ \t]*` + anyName + `:[ \t]`)
	endOfLine      = regexp.MustCompile(`,?(?:\n|$)`)
	endOfLineInSet = regexp.MustCompile(`,?(?:\n|$|\}(?:\s|$))`)
	laterPair      = regexp.MustCompile(`[ \t,;]` + pairStart)
	afterQuote     = regexp.MustCompile(`^(?:[\s,;}]|$)`)

	matchTypes = map[string]labels.MatchType{
		"=": labels.MatchEqual, "==": labels.MatchEqual, ":": labels.MatchEqual,
		"!=": labels.MatchNotEqual, "=~": labels.MatchRegexp, "!~": labels.MatchNotRegexp,
	}
	closingQuotes = map[rune]string{'"': `"`, '\'': `'`, '`': "`", '“': `”“"`, '”': `”`, '„': `“”`, '‘': `’‘'`, '’': `’`}
)

type scanner struct {
	rest   string
	search bool // plain words may follow a value, and a colon is part of a word

	inSet, inSeries, inAnnotations bool
	startsLine, inItem             bool // of the term being read
	inList                         bool // on the line "Labels: a=b c, d=e" of alertgate's own messages
}

// scan returns, with an error, the terms before it.
func scan(text string, search bool) ([]term, error) {
	s := scanner{rest: text, search: search, startsLine: true}
	var terms []term
	for {
		if err := s.skipPunctuation(); err != nil {
			return terms, err
		}
		if s.rest == "" {
			if s.inSet {
				return terms, fmt.Errorf("%.80q is not of the form {name=\"value\", ...}: the brace is not closed", text)
			}
			return terms, nil
		}
		t, err := s.term()
		if err != nil {
			return terms, err
		}
		s.startsLine, s.inItem = false, false
		// Prometheus adds these two to the series; the alert does not have them.
		if ofSeries := t.name == "__name__" || s.inSeries && t.name == "alertstate"; !ofSeries {
			terms = append(terms, t)
		}
	}
}

func (s *scanner) take(pattern *regexp.Regexp) string {
	found := pattern.FindString(s.rest)
	s.rest = s.rest[len(found):]
	return found
}

// skipPunctuation passes over what stands between terms.
func (s *scanner) skipPunctuation() error {
	for {
		if strings.Contains(s.take(gap), "\n") {
			s.startsLine, s.inList = true, false
		}
		switch {
		case heading.MatchString(s.rest):
			found := s.take(heading)
			s.inAnnotations, s.startsLine, s.inItem = strings.EqualFold(found[:1], "a"), true, strings.ContainsAny(found, "-*•")
		case listHeading.MatchString(s.rest) && startsPair.MatchString(s.rest[len(listHeading.FindString(s.rest)):]):
			s.take(listHeading)
			s.inAnnotations, s.inList = false, true
		case s.take(bullet) != "":
			s.inItem = true
		case s.inAnnotations && s.take(source) != "":
		case !s.inSet && opening.MatchString(s.rest):
			metric := strings.TrimSuffix(s.take(opening), "{")
			if metric != "" && metric != "ALERTS" && metric != "ALERTS_FOR_STATE" {
				return fmt.Errorf("%.80q before the brace is not a label: leave it out, or write it as alertname=%.80q", metric, metric)
			}
			s.inSet, s.inSeries = true, metric != ""
		case s.inSet && strings.HasPrefix(s.rest, "}"):
			if s.rest, s.inSet = s.rest[1:], false; s.inSeries {
				s.take(sample)
			}
		default:
			return nil
		}
	}
}

func (s *scanner) term() (term, error) {
	start := s.rest
	first, quoted, err := s.quoted()
	if err != nil {
		return term{}, err
	}
	if !quoted {
		first = s.take(name)
	}
	op := s.take(operator)
	if s.search && !quoted && !strings.Contains(op, "=") && (first == "" || !strings.Contains(op, "!")) {
		op = "" // as in the words "load > 5" and "List<String>"
	}
	if op == "" && (!s.search || s.inSet) {
		if quoted && s.take(colon) != "" {
			op = ":"
		} else if !quoted && strings.HasSuffix(first, ":") {
			first, op = strings.TrimSuffix(first, ":"), ":"
		}
	}
	if op == "" {
		if !quoted {
			s.rest = start
			first = strings.TrimRight(s.take(word), ",;")
			if s.inSet {
				return term{}, fmt.Errorf("%.80q is not of the form name=value; a value with spaces needs quotes", first)
			}
		}
		return term{value: first, quoted: quoted}, nil
	}
	match, known := matchTypes[strings.TrimSpace(op)]
	if first == "" || !known || !quoted && strings.HasSuffix(first, ":") {
		return term{}, fmt.Errorf("%.80q is not of the form name=value, nor a matcher with !=, =~ or !~", first+op+word.FindString(s.rest))
	}
	value, err := s.value(op)
	if err != nil {
		return term{}, fmt.Errorf("the value of %.80q: %w", first, err)
	}
	return term{name: first, value: value, match: match, annotation: s.inAnnotations}, nil
}

func (s *scanner) value(op string) (string, error) {
	if tight := op == strings.TrimSpace(op) && op != ":"; tight && pairAhead.MatchString(s.rest) {
		return "", nil
	}
	s.take(blanks)
	value, quoted, err := s.quoted()
	if quoted && !afterQuote.MatchString(s.rest) {
		return "", fmt.Errorf("%.80q follows its closing quote", word.FindString(s.rest))
	}
	if quoted || err != nil {
		return value, err
	}
	if op == ":" && strings.IndexAny(s.rest, "{[|>") == 0 {
		return "", fmt.Errorf("%q starts nested data; give JSON, or put the value in quotes", s.rest[:1])
	}
	end := len(s.rest)
	if at := s.endOfValue(op).FindStringIndex(s.rest); at != nil {
		end = at[0]
	}
	value, s.rest = strings.TrimSpace(s.rest[:end]), s.rest[end:]
	return value, nil
}

// endOfValue lets a value without quotes have spaces only where its pair stands alone.
func (s *scanner) endOfValue(op string) *regexp.Regexp {
	switch {
	case s.inSet && s.startsLine && s.aloneOnLine():
		return endOfLineInSet
	case s.inSet:
		return endInSet
	case s.inList:
		return endInList
	case s.inItem:
		return endOfItem
	case op == ":":
		return endOfEntry
	case s.startsLine && !s.search && s.aloneOnLine():
		return endOfLine
	}
	return endOfWord
}

func (s *scanner) aloneOnLine() bool {
	line, _, _ := strings.Cut(s.rest, "\n")
	return !laterPair.MatchString(line)
}

// quoted reads a string in any kind of quotes. An unknown escape stays, as a regular expression needs.
func (s *scanner) quoted() (text string, found bool, err error) {
	quote, size := utf8.DecodeRuneInString(s.rest)
	closing, found := closingQuotes[quote]
	if !found {
		return "", false, nil
	}
	var b strings.Builder
	for rest := s.rest[size:]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		tail := rest[size:]
		if strings.ContainsRune(closing, r) {
			s.rest = tail
			return b.String(), true, nil
		}
		if r == '\\' && quote != '`' && tail != "" {
			mark := byte('"')
			if tail[0] == '\'' {
				mark = '\''
			}
			if escaped, _, after, err := strconv.UnquoteChar(rest, mark); err == nil {
				r, tail = escaped, after
			}
		}
		b.WriteRune(r)
		rest = tail
	}
	return "", false, fmt.Errorf("the quote in %.80q is not closed", word.FindString(s.rest))
}
