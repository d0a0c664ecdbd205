package main

import (
	"context"
	"time"

	weir "github.com/weir/weir/core"
)

type organisation struct {
	monthlyTokens int
	billedFrom    time.Time
}

type key struct {
	secret, organisation string
	monthlyTokens        int
}

// These stand in for a database, which would hold hashes of the secrets.
var (
	organisations = map[string]organisation{
		"acme":  {monthlyTokens: 5_000_000, billedFrom: time.Date(2026, time.January, 31, 9, 0, 0, 0, time.UTC)},
		"trial": {monthlyTokens: 1500, billedFrom: time.Date(2026, time.March, 15, 0, 0, 0, 0, time.UTC)},
	}
	keys = map[string]key{
		"acme-web":   {secret: "sk-acme-web", organisation: "acme", monthlyTokens: 4_000_000},
		"acme-batch": {secret: "sk-acme-batch", organisation: "acme", monthlyTokens: 2_000_000},
		"trial-one":  {secret: "sk-trial-one", organisation: "trial", monthlyTokens: 1000},
		"trial-two":  {secret: "sk-trial-two", organisation: "trial", monthlyTokens: 1000},
	}
)

func keyBudget(_ context.Context, id string) (weir.Rate, error) {
	found, ok := keys[id]
	if !ok {
		return weir.Rate{}, nil
	}
	return weir.Calendar(found.monthlyTokens, weir.Monthly, organisations[found.organisation].billedFrom), nil
}

func organisationBudget(_ context.Context, id string) (weir.Rate, error) {
	found, ok := organisations[id]
	if !ok {
		return weir.Rate{}, nil
	}
	return weir.Calendar(found.monthlyTokens, weir.Monthly, found.billedFrom), nil
}
