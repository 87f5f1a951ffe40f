package importer

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/alertgate/alertgate/configs"
	"github.com/alertgate/alertgate/internal/output/message"
)

var (
	mention = regexp.MustCompile(`<[!@]|(^|\W)@(\w|\{\{)`)
	// filledMention matches a mention with an action in it, and branch an action that may leave one out.
	filledMention = regexp.MustCompile(`(?:<[!@][^>{]*|@)\{\{.*?\}\}`)
	branch        = regexp.MustCompile(`\{\{-?\s*(if|with|range|template)\b`)
	call          = regexp.MustCompile(`\{\{-?\s*template\b`)
)

const undoStorm = "To undo: route: {routes: [{receivers: [RECEIVER], storm: false}]}"

// addressBy notes that a template chooses who is told, so that no storm merges what it tells apart.
func (in *integration) addressBy(d *destination, source string) message.Reads {
	reads, _ := in.c.templates.library.LabelsRead(source) // An integration whose template does not parse stays.
	d.addressLabels = append(d.addressLabels, reads.Labels...)
	d.readsRoute = d.readsRoute || reads.Route
	d.neverFolds = d.neverFolds || reads.Route
	return reads
}

// addressByMentions does so for a text whose mentions can differ from one alert to the next.
func (in *integration) addressByMentions(d *destination, source string, linksNames bool) {
	filled := filledMention.FindAllString(source, -1)
	chosen := mention.MatchString(source) && branch.MatchString(source) || in.c.templates.mention && call.MatchString(source)
	if len(filled) > 0 || chosen || linksNames {
		in.addressBy(d, source)
	}
	for _, part := range filled {
		reads, _ := in.c.templates.library.LabelsRead(part) // Part of a branch does not parse, and was read above.
		d.neverFolds = d.neverFolds || !reads.OnlyNamedLabels()
	}
}

// storm returns a receiver's own storm setting, or nil if the root's suits it.
func (c *conversion) storm(r *receiver) *yaml.Node {
	if slices.ContainsFunc(r.uses, func(d *destination) bool { return d.neverFolds }) {
		return boolean(false)
	}
	c.note(Less, r.Line, "After 2 new incidents in 5m, further ones share a notification. A new rule then waits up to 5m, and a rule that it has named wakes nobody again. "+undoStorm)
	_, starter := configs.Storm()
	var by, own []string
	for _, label := range find(starter, "by")[1].Content {
		by = append(by, label.Value)
	}
	for _, d := range r.uses {
		own = append(own, d.addressLabels...)
	}
	slices.Sort(own)
	own = slices.DeleteFunc(slices.Compact(own), func(label string) bool { return label == severityLabel || slices.Contains(by, label) })
	if len(own) == 0 {
		return nil
	}
	node := newMapping().add("by", textList(append(by, own...)...))
	node.Style = yaml.FlowStyle
	return node.Node
}
