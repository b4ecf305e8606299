package workers

import (
	"cmp"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

// Price is what a model costs, in dollars for a million tokens.
type Price struct {
	Input, Output float64
	// Cached is for input that is read from the vendor's cache. If it is nil, that costs as much as any input.
	Cached *float64
}

// of returns what these tokens cost, in dollars.
func (p Price) of(u api.Usage) float64 {
	cachedPrice := p.Input
	if p.Cached != nil {
		cachedPrice = *p.Cached
	}
	cached := min(u.CachedTokens, u.InputTokens)
	return (float64(u.InputTokens-cached)*p.Input + float64(cached)*cachedPrice + float64(u.OutputTokens)*p.Output) / 1e6
}

// Pricing is what is needed to turn a run's tokens into a cost. The zero value takes the CLI's own estimate, or
// else list prices.
type Pricing struct {
	free          bool
	stated        *Price // the operator's, which holds for every model
	notTheVendors bool   // so that neither list prices nor the CLI's estimate apply
	model         string // that was asked for, if any
}

// Pricing returns that of w's runs on a model. "" is w's own model.
func (w Worker) Pricing(model string) Pricing {
	return Pricing{
		free: w.Free(), stated: w.Price, model: cmp.Or(model, w.Model),
		notTheVendors: w.BaseURL != "" && !isVendorsAddress(w.BaseURL),
	}
}

// CanPrice reports whether the cost of w's runs on a model will be known. "" is w's own model. It is true for a
// kind that counts no tokens, since there is then nothing to price. It cannot see a CLI's own settings, so a model
// that those choose may still turn out to have no price.
func (w Worker) CanPrice(model string) bool {
	p := w.Pricing(model)
	if _, known := p.priceOf(p.model); known || w.Driver().NewParser() == nil {
		return true
	}
	return !p.notTheVendors && w.Driver().PricesUnlisted(p.model)
}

// UnpricedAdvice says why a dollar budget refuses w, if its tokens have no price, and what to do.
func (w Worker) UnpricedAdvice() phrase.Phrase {
	return phrase.Sprintf("limits.daily_budget_usd cannot be kept, since the price of worker %s's model is not known: "+
		"set workers.%[1]s.price to {input: DOLLARS, output: DOLLARS} for a million tokens, or use limits.daily_budget_tokens instead", w.Name)
}

// priceOf returns the price of a model's tokens, if there is one.
func (p Pricing) priceOf(model string) (price Price, known bool) {
	switch {
	case p.free:
		return Price{}, true
	case p.stated != nil:
		return *p.stated, true
	case p.notTheVendors:
		return Price{}, false
	}
	return listPrice(model)
}

// usageOf returns what one run consumed, with its cost. earlier is as for Report.UsageAfter.
func (p Pricing) usageOf(r Report, earlier api.Usage) api.Usage {
	usage := r.UsageAfter(earlier)
	if r.Usage.CostUSD > 0 && !p.free && p.stated == nil && !p.notTheVendors { // the CLI's own estimate
		usage.CostKnown = true
		return usage
	}
	shares := r.ByModel
	if len(shares) == 0 {
		shares = []ModelUsage{{Model: cmp.Or(r.Model, p.model), Usage: usage}}
	}
	usage.CostUSD, usage.CostKnown = 0, !r.Uncounted
	for _, share := range shares {
		price, known := p.priceOf(share.Model)
		usage.CostUSD += price.of(share.Usage)
		usage.CostKnown = usage.CostKnown && (known || share.Usage.Tokens() == 0)
	}
	return usage
}
