package routing

import (
	"cmp"
	"time"
)

// Settings are the parts of a Policy that a route or an override writes. Nil leaves a part as it is.
type Settings struct {
	Cooldown, MaxHold, ResolveAfter, RemindEvery, StaleAfter *time.Duration
	MaxResolveAfter, NewsAfter, Wait, AckTimeout             *time.Duration

	Escalation *Escalation
	Spread     *SpreadSettings
	Storm      *StormSettings
}

// SpreadSettings turn a Spread off, or on. One that was off starts from the default policy's.
type SpreadSettings struct {
	Off        bool
	Factor     *float64
	MinMembers *int
	Settle     *time.Duration
}

// StormSettings turn a Storm off, or on. One that was off starts from DefaultStorm.
type StormSettings struct {
	Off            bool
	After          *int
	Window, Gather *time.Duration
	By             *LabelList
}

// DefaultStorm returns the Storm of a route that turns it on and sets nothing.
func DefaultStorm() Storm {
	return Storm{After: 2, Window: 5 * time.Minute, Gather: 30 * time.Second}
}

// Over returns p with the settings made.
func (s Settings) Over(p Policy) Policy {
	set(&p.Cooldown, s.Cooldown)
	set(&p.MaxHold, s.MaxHold)
	set(&p.ResolveAfter, s.ResolveAfter)
	set(&p.RemindEvery, s.RemindEvery)
	set(&p.StaleAfter, s.StaleAfter)
	set(&p.MaxResolveAfter, s.MaxResolveAfter)
	set(&p.NewsAfter, s.NewsAfter)
	set(&p.Wait, s.Wait)
	set(&p.AckTimeout, s.AckTimeout)
	set(&p.Escalation, s.Escalation)
	if s.Spread != nil {
		p.Spread = s.Spread.over(p.Spread)
	}
	if s.Storm != nil {
		p.Storm = s.Storm.over(p.Storm)
	}
	return p
}

func (s SpreadSettings) over(spread Spread) Spread {
	if s.Off {
		return Spread{}
	}
	spread = cmp.Or(spread, DefaultPolicy().Spread)
	set(&spread.Factor, s.Factor)
	set(&spread.MinMembers, s.MinMembers)
	set(&spread.Settle, s.Settle)
	return spread
}

func (s StormSettings) over(storm Storm) Storm {
	if s.Off {
		return Storm{}
	}
	storm = cmp.Or(storm, DefaultStorm())
	set(&storm.After, s.After)
	set(&storm.Window, s.Window)
	set(&storm.Gather, s.Gather)
	set(&storm.By, s.By)
	return storm
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
