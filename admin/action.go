package weiradmin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	weir "github.com/weir/weir/core"
)

const (
	actionLookup = "lookup"
	actionReset  = "reset"
	actionBlock  = "block"
)

// A result describes a client after a command.
type result struct {
	Action  string `json:"action"`
	Limiter string `json:"limiter"`
	Kind    Kind   `json:"kind"`
	Client  string `json:"client"`
	Rate    string `json:"rate"`
	Shared  bool   `json:"shared"`
	Shadow  bool   `json:"shadow"`
	// Quota is nil if a change was made but the store then failed.
	Quota *quota `json:"quota,omitempty"`
}

type quota struct {
	Limited    bool  `json:"limited"`
	Limit      int   `json:"limit"`
	Remaining  int   `json:"remaining"`
	ResetAfter int64 `json:"reset_after"` // seconds, rounded up
	Unlimited  bool  `json:"unlimited,omitempty"`
}

func (h *handler) run(ctx context.Context, operator string, cmd command) (*result, *problem) {
	t, failed := h.find(ctx, cmd)
	if failed != nil {
		return nil, failed
	}
	log := h.logger().With("action", cmd.Action, "operator", operator, "limiter", t.status.Name, "client", t.actor.String())
	switch cmd.Action {
	case actionLookup:
		if t.status.PerRoute {
			failed = problemf(http.StatusUnprocessableEntity,
				"%s has a budget for each route (WithPerRoute), which a look-up by id cannot reach.", t.status.Name)
		}
	case actionReset:
		failed = record(ctx, log, t.actor.Reset(ctx))
	case actionBlock:
		d, err := time.ParseDuration(cmd.For)
		if err != nil {
			return nil, problemf(http.StatusBadRequest, "Say how long to block for, such as 15m or 24h.")
		}
		failed = record(ctx, log.With("for", d.String()), t.actor.Block(ctx, d))
	default:
		failed = problemf(http.StatusBadRequest, "The action must be lookup, reset or block.")
	}
	if failed != nil {
		return nil, failed
	}

	left, part := peek(ctx, t.actor)
	res := &result{
		Action: cmd.Action, Limiter: t.status.Name, Kind: t.kind, Client: t.actor.String(),
		Rate: t.rateInForce(ctx, part).String(), Shared: t.status.Shared, Shadow: t.status.Shadow, Quota: left,
	}
	if res.Quota == nil && cmd.Action == actionLookup {
		return nil, problemf(http.StatusServiceUnavailable, "The shared store or the rate lookup is unavailable, so the client's quota is unknown.")
	}
	return res, nil
}

// record logs a change, and its failure too: a store that timed out may still have made it.
func record(ctx context.Context, log *slog.Logger, err error) *problem {
	if err == nil {
		log.InfoContext(ctx, "weiradmin: changed a client")
		return nil
	}
	log.WarnContext(ctx, "weiradmin: failed to change a client", "error", err)
	if errors.Is(err, weir.ErrUnavailable) {
		return problemf(http.StatusServiceUnavailable, "The shared store did not confirm the change, so try again when it is back; a block will reach it by itself (%v).", err)
	}
	return problemf(http.StatusUnprocessableEntity, "Nothing was changed (%v).", err)
}

// peek returns nil rather than pass off the failure policy's guess as the client's quota.
// The rate is the one of the client's that the quota describes.
func peek(ctx context.Context, a weir.Actor) (*quota, weir.Rate) {
	d, err := a.Peek(ctx)
	if err != nil || d.Degraded {
		return nil, weir.Rate{}
	}
	return &quota{
		Limited:    !d.Allowed || d.Remaining == 0, // in shadow mode, Allowed is always true
		Limit:      d.Limit,
		Remaining:  d.Remaining,
		ResetAfter: int64((d.ResetAfter + time.Second - 1) / time.Second),
		Unlimited:  d.Rate() == weir.Unlimited(),
	}, d.Rate()
}
