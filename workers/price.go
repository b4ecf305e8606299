package workers

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input, Output float64
	// Cached is for input that is read from the vendor's cache. If it is nil, that costs as much as any input.
	Cached *float64
}

// Pricing is what is needed to turn a run's tokens into a cost.
type Pricing struct {
	notTheVendors bool // so that a cost that the CLI reports is invented
}

// Pricing returns that of w's runs on a model. "" is w's own model.
func (w Worker) Pricing(model string) Pricing { return Pricing{notTheVendors: w.BaseURL != ""} }

// CanPrice reports whether the cost of w's runs on a model will be known. "" is w's own model.
func (w Worker) CanPrice(model string) bool { return w.Free() || w.Price != nil }
