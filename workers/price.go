package workers

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input, Output float64
	// Cached is for input that is read from the vendor's cache. If it is nil, that costs as much as any input.
	Cached *float64
}

// CanPrice reports whether the cost of w's runs on a model will be known. "" is w's own model.
func (w Worker) CanPrice(model string) bool { return w.Free() || w.Price != nil }
