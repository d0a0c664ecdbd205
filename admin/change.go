package weiradmin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
)

const (
	actionLookup     = "lookup"
	actionUnthrottle = "unthrottle"
	actionGrant      = "grant"
	actionReset      = "reset"
	actionBlock      = "block"
	actionUnblock    = "unblock"
)

// A change is an action whose arguments have been read.
type change struct {
	action  string
	span    time.Duration // of a block
	amount  int           // of a grant
	grantID string
}

func readChange(cmd command) (c change, _ *problem) {
	var err error
	switch c.action, c.grantID = cmd.Action, cmd.GrantID; c.action {
	case actionUnthrottle, actionReset, actionUnblock:
	case actionBlock:
		if c.span, err = weir.ParseDuration(cmd.For); err != nil {
			return c, problemf(http.StatusBadRequest, "Say how long to block for with a number and a unit, such as 15m, 2 hours or 1d.")
		}
	case actionGrant:
		if c.amount, err = parseAmount(string(cmd.Amount)); err != nil || c.amount == 0 {
			return c, problemf(http.StatusBadRequest, "Say how much to grant with a whole number, such as 500, 20,000 or 5M. A negative one takes a grant back.")
		}
	default:
		return c, problemf(http.StatusBadRequest, "The action must be lookup, unthrottle, grant, reset, block or unblock.")
	}
	return c, nil
}

var (
	// amountText has no decimal mark, which one person's thousands are another's.
	amountText = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+)[kKM]?$`)
	inDigits   = strings.NewReplacer(",", "", "k", "000", "K", "000", "M", "000000")
)

func parseAmount(text string) (int, error) {
	if !amountText.MatchString(text) {
		return 0, strconv.ErrSyntax
	}
	return strconv.Atoi(inDigits.Replace(text))
}

// apply makes the change to b, which stood as before says. It logs a failure too, since
// a store that timed out may still have made the change.
func (c change) apply(ctx context.Context, log *slog.Logger, b budget, before standing) *problem {
	log = log.With("limiter", b.Status.Name, "client", b.label())
	var err error
	switch c.action {
	case actionUnthrottle:
		err = b.actor.Unthrottle(ctx)
	case actionUnblock:
		err = b.actor.Unblock(ctx)
	case actionBlock:
		log, err = log.With("for", c.span.String()), b.actor.Block(ctx, c.span)
	case actionGrant:
		if before.UnknownKey {
			return problemf(http.StatusUnprocessableEntity, "Nothing was granted: the key is unknown, so it has no quota.")
		}
		log, err = log.With("amount", c.amount, "grant_id", printable(c.grantID)), b.actor.Grant(ctx, c.amount, c.grantID)
	case actionReset:
		if before.rate.HasQuota() {
			log = log.With("was", before.quotasInWords())
		}
		err = b.actor.Reset(ctx)
	}
	if err != nil {
		log.WarnContext(ctx, "weiradmin: failed to change a client", "error", err)
		return c.explain(b.scope, err)
	}
	log.InfoContext(ctx, "weiradmin: changed a client")
	return nil
}

// quotasInWords has all that a reset wipes, so that it can be put back.
func (s standing) quotasInWords() string {
	if !s.Answered() {
		return "unknown"
	}
	var parts []string
	for _, c := range s.Quotas() {
		parts = append(parts, fmt.Sprintf("%s: used %d, granted %d, previous %d", c.Rate, c.Used, c.Granted, c.Previous))
	}
	return strings.Join(parts, "; ")
}

// explain puts the error of a change in an operator's words.
func (c change) explain(s scope, err error) *problem {
	const unconfirmed = "The shared store did not confirm the change. "
	switch unavailable := errors.Is(err, weir.ErrUnavailable); {
	case unavailable && c.action == actionBlock:
		return &problem{http.StatusServiceUnavailable, unconfirmed + "This process keeps the block and sends it when the store is back. Look the client up then.", err}
	case unavailable:
		return &problem{http.StatusServiceUnavailable, unconfirmed + "Try again when it is back.", err}
	case s.Split():
		return outOfReach(s.Status, err)
	case c.action == actionBlock:
		return &problem{http.StatusUnprocessableEntity, "Nothing was changed. Enter a time that is longer than zero and at most 100 years.", err}
	case c.action == actionGrant:
		return &problem{http.StatusUnprocessableEntity, "Nothing was granted. The client needs a quota, and its grants must add up to between 0 and 1e15.", err}
	}
	return &problem{http.StatusUnprocessableEntity, "Nothing was changed. The application's log says why.", err}
}

func outOfReach(status *weir.Status, cause error) *problem {
	return &problem{http.StatusUnprocessableEntity, status.Name +
		" counts each route or further key separately, so this page cannot reach its clients. Choose another limiter, or ask a developer about WithPerRoute and AndBy.", cause}
}

// logFor returns the log for an operator's change.
func (h *handler) logFor(c change, operator string) *slog.Logger {
	return h.logger().With("action", c.action, "operator", printable(operator))
}
