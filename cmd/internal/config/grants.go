package config

import "reflect"

// Grants reports whether changed could let a worker, the master or a command do anything that
// approved does not. Every difference counts, but for the few settings that are known to grant
// nothing, so a new key is guarded from the start.
func Grants(approved, changed *Config) bool {
	return !reflect.DeepEqual(withoutHarmless(*approved), withoutHarmless(*changed))
}

// withoutHarmless returns c with the settings that grant nothing cleared.
func withoutHarmless(c Config) Config {
	c.Path, c.Source = "", nil
	c.Goal, c.Notes, c.MenuKey, c.Language = "", "", "", ""
	c.Limits = Limits{DailyBudgetTokens: c.Limits.DailyBudgetTokens, DailyBudgetUSD: c.Limits.DailyBudgetUSD}
	c.Recovery = Recovery{Actions: c.Recovery.Actions}
	return c
}
