// Package model sends a request to the policy's models: in order, with retries, under quotas.
//
// It works on raw JSON, so fields that it doesn't know reach the model unchanged. Fallback ends
// with the first event of a good reply; an error after that is the reader's to report.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/tidwall/gjson"

	"github.com/trilock-project/trilock/internal/policy"
	"github.com/trilock-project/trilock/internal/state/quota"
)

const (
	defaultRounds  = 3
	defaultWait    = 500 * time.Millisecond
	defaultMaxWait = time.Minute
	defaultTimeout = 5 * time.Minute
)

// ErrNoModel means that the policy lists no model for the request's API.
var ErrNoModel = errors.New("the policy lists no model for this API")

// A Client tries models in order. It holds no state, so it may be built anew for each request:
// connections are kept alive across all clients.
type Client struct {
	Models []policy.Model
	Retry  policy.Retry
}

// A Request is one question for whichever model can answer it.
type Request struct {
	API API
	// Body is the API's JSON. A model that its "model" field names, by name or id, is tried first.
	Body []byte
	// Header is sent as it is, but for credentials and the headers that describe the transfer.
	// Give only what the provider may see.
	Header http.Header
	// Suffix is added to the API's path, for a route below it such as /count_tokens.
	Suffix string
	// Query is the address's query, without the question mark.
	Query string
	// Reserve applies quotas to each try. Nil applies none.
	Reserve Reserve
	// Failed, if set, is told of each failed try as it happens.
	Failed func(*Failure)
}

// Reserve sets quota aside for one try of a model, or refuses it, and then the next model is tried.
type Reserve func(ctx context.Context, model policy.Model, estimate Estimate) (Reservation, error)

type (
	// An Estimate is what a try may use.
	Estimate = quota.Estimate
	// A Reservation is the quota that a try has been given.
	Reservation = quota.Reservation
)

// A candidate is a model that may yet answer.
type candidate struct {
	policy.Model
	due time.Time // from its Retry-After
}

// Do returns the first good reply, which the caller must close. When every model has failed the
// error is a [*Error]; when ctx ends it is the context's.
func (c Client) Do(ctx context.Context, request Request) (*Reply, error) {
	prepared, err := prepare(request)
	if err != nil {
		return nil, err
	}
	waiting := c.candidates(request.API, prepared.model)
	if len(waiting) == 0 && request.API == Embeddings {
		return nil, fmt.Errorf("%w: add %.100q with `api: embeddings` under `models`", ErrNoModel, prepared.model.Str)
	} else if len(waiting) == 0 {
		return nil, fmt.Errorf("%w: add one with `api: %s` under `models`", ErrNoModel, request.API.provider())
	}
	maxWait := cmp.Or(c.Retry.MaxWait, defaultMaxWait)
	pauses := backoff.ExponentialBackOff{InitialInterval: cmp.Or(c.Retry.Wait, defaultWait), RandomizationFactor: 0.5,
		Multiplier: 2, MaxInterval: maxWait}
	var failed Error
	for round := 1; ; round++ {
		var again []candidate
		for _, model := range waiting {
			if time.Now().Before(model.due) {
				again = append(again, model)
				continue
			}
			reply, failure := prepared.try(ctx, model.Model)
			if failure == nil {
				return reply, nil
			}
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if request.Failed != nil {
				request.Failed(failure)
			}
			failed.add(failure)
			if wait := retryAfter(failure.Header); failure.Temporary && wait <= maxWait {
				again = append(again, candidate{model.Model, time.Now().Add(wait)})
			}
		}
		if waiting = again; len(waiting) == 0 || round >= cmp.Or(c.Retry.Rounds, defaultRounds) {
			return nil, &failed
		}
		first := slices.MinFunc(waiting, func(a, b candidate) int { return a.due.Compare(b.due) })
		select {
		case <-time.After(max(min(pauses.NextBackOff(), maxWait), time.Until(first.due))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c Client) candidates(api API, wanted gjson.Result) []candidate {
	var named, others []candidate
	for _, model := range c.Models {
		switch {
		case model.API != api.provider():
		case wanted.Str != "" && (wanted.Str == model.Name || wanted.Str == model.Model):
			named = append(named, candidate{Model: model})
		default:
			others = append(others, candidate{Model: model})
		}
	}
	all := append(named, others...)
	if api != Embeddings {
		return all
	}
	if len(named) == 0 {
		return nil
	}
	// Another model's vectors can't be compared with this one's.
	id := cmp.Or(named[0].Model.Model, named[0].Name)
	return slices.DeleteFunc(all, func(c candidate) bool { return cmp.Or(c.Model.Model, c.Name) != id })
}
