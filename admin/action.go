package weiradmin

import (
	"context"
	"errors"
	"net/http"

	weir "github.com/weir/weir/core"
)

const (
	actionLookup  = "lookup"
	actionReset   = "reset"
	actionBlock   = "block"
	actionUnblock = "unblock"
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
	standing
	// OnRecord is whether the client had a count or a block before the command, or
	// nil if the store could not say.
	OnRecord *bool `json:"on_record,omitempty"`
	// Notes warn that the command may not have done what was meant.
	Notes []string `json:"notes,omitempty"`
}

// run carries out cmd on t.
func (h *handler) run(ctx context.Context, operator string, cmd command, t *target) (*result, *problem) {
	after := t.before
	switch {
	case cmd.Action != actionLookup:
		if failed := h.change(ctx, operator, cmd, t); failed != nil {
			return nil, failed
		}
		after = h.read(ctx, t.actor)
	case t.status.PerRoute:
		return nil, perRoute(t.status, nil)
	case after.Quota == nil:
		return nil, problemf(http.StatusServiceUnavailable,
			"The shared store or the rate lookup is not answering, so the client's quota is unknown. Try again in a moment.")
	}
	res := &result{
		Action: cmd.Action, Limiter: t.status.Name, Kind: t.kind, Client: t.actor.String(), Rate: after.rate.String(),
		Shared: t.status.Shared, Shadow: t.status.Shadow, standing: after, Notes: t.notes(cmd),
	}
	if t.before.Quota != nil {
		res.OnRecord = &t.before.onRecord
	}
	return res, nil
}

// change logs a failure too, since a store that timed out may still have made the change.
func (h *handler) change(ctx context.Context, operator string, cmd command, t *target) *problem {
	log := h.logger().With("action", cmd.Action, "operator", printable(operator), "limiter", t.status.Name, "client", showLabel(t.actor.String()))
	var err error
	switch cmd.Action {
	case actionReset:
		err = t.actor.Reset(ctx)
	case actionUnblock:
		err = t.actor.Unblock(ctx)
	case actionBlock:
		span, unreadable := weir.ParseDuration(cmd.For)
		if unreadable != nil {
			return problemf(http.StatusBadRequest, "Say how long to block for with a number and a unit, such as 15m, 2 hours or 1d.")
		}
		log, err = log.With("for", span.String()), t.actor.Block(ctx, span)
	default:
		return problemf(http.StatusBadRequest, "The action must be unblock, lookup, reset or block.")
	}
	if err != nil {
		log.WarnContext(ctx, "weiradmin: failed to change a client", "error", err)
		return explain(cmd.Action, t.status, err)
	}
	log.InfoContext(ctx, "weiradmin: changed a client")
	return nil
}

// explain puts the error of a change in an operator's words.
func explain(action string, status weir.Status, err error) *problem {
	const unconfirmed = "The shared store did not confirm the change. "
	switch unavailable := errors.Is(err, weir.ErrUnavailable); {
	case unavailable && action == actionBlock:
		return &problem{http.StatusServiceUnavailable, unconfirmed + "This process keeps the block and sends it when the store is back. Look the client up then.", err}
	case unavailable:
		return &problem{http.StatusServiceUnavailable, unconfirmed + "Try again when it is back.", err}
	case status.PerRoute:
		return perRoute(status, err)
	case action == actionBlock:
		return &problem{http.StatusUnprocessableEntity, "Nothing was changed. Enter a time that is longer than zero and at most 100 years.", err}
	}
	return &problem{http.StatusUnprocessableEntity, "Nothing was changed. The application's log says why.", err}
}

func perRoute(status weir.Status, cause error) *problem {
	return &problem{http.StatusUnprocessableEntity, status.Name +
		" counts each route separately, so this page cannot reach its clients. Choose another limiter, or ask a developer about WithPerRoute.", cause}
}
