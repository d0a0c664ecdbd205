package weiradmin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// answerForm serves a POST from the page itself.
func (h *handler) answerForm(w http.ResponseWriter, r *http.Request, operator string, cmd command) {
	var view url.Values
	done := receipt{Status: http.StatusOK}
	if cmd.Action == actionLookup {
		var failed *problem
		if view, failed = h.search(w, r, cmd.ID); failed != nil {
			done = failed.receipt()
		}
	} else {
		view, _ = url.ParseQuery(strings.TrimPrefix(cmd.client, "?")) // what is malformed names no client
		// The second click of a double click hangs up on the first.
		patient := r.WithContext(context.WithoutCancel(r.Context()))
		done = h.forms.do(cmd, func() receipt { return h.act(patient, operator, referenceIn(view), cmd) })
	}
	if !redirect(w, r, view, done) {
		h.show(w, r, view, done)
	}
}

// search returns the view for what was typed. That is sealed unless it is plainly no secret.
func (h *handler) search(w http.ResponseWriter, r *http.Request, entry string) (url.Values, *problem) {
	switch {
	case entry == "":
		return nil, problemf(http.StatusBadRequest, "Enter a name, a user id, a key or an address.")
	case mask.MatchString(entry):
		return nil, problemf(http.StatusBadRequest, isAMask)
	}
	customers := h.roster(r.Context())
	if c := customers.named(entry); c != nil {
		return c.reference().query(), nil
	}
	if _, isAddress := parseAddress(entry); isAddress {
		return reference{toAddress, entry}.query(), nil
	}
	cards := h.cardsOfEntry(r.Context(), entry)
	switch owner := ownerOf(customers, entry, cards); {
	case owner != nil && h.showsAll(r.Context(), owner, cards):
		return owner.reference().query(), nil
	case slices.ContainsFunc(cards, func(c card) bool { return c.kind == User && c.counted() }):
		return reference{toUser, entry}.query(), nil
	case slices.ContainsFunc(cards, card.onRecord):
	case len(customers.matching(entry)) > 0:
		return url.Values{toList: {byShare}, "q": {entry}}, nil
	}
	if !slices.ContainsFunc(h.scopes(), func(s scope) bool { return s.keysOn().secret() }) && !looksLikeKey(entry) {
		return reference{toUser, entry}.query(), nil
	}
	return seal(w, r, entry).query(), nil
}

// showsAll reports whether a customer's page has all that the cards of one of its keys say.
// It has not if that key alone is suspended, or is one of which only a digest is kept.
func (h *handler) showsAll(ctx context.Context, c *Customer, ofKey []card) bool {
	own := h.cardsOfCustomer(ctx, c)
	return !slices.ContainsFunc(ofKey, func(key card) bool {
		return key.kind == Header && key.Changeable() && !slices.ContainsFunc(own, func(b card) bool {
			return b.Changeable() && b.limiter == key.limiter && b.label() == key.label() && b.rate == key.rate
		})
	})
}

// act makes a form's change to a client.
func (h *handler) act(r *http.Request, operator string, ref reference, cmd command) receipt {
	c, failed := readChange(cmd)
	var message string
	if failed == nil {
		// The store keeps the id, so a grant is made once whichever replicas are asked.
		id := sha256.Sum256(fmt.Appendf(nil, "%q %d", cmd.once, c.amount))
		c.grantID = fmt.Sprintf("admin-%x", id[:8])
		message, failed = h.changeClient(r, operator, ref, cmd, c)
	}
	done := receipt{Status: http.StatusOK, Message: message}
	if failed != nil {
		done = failed.receipt()
		done.Once, done.Chosen, done.For, done.Amount = cmd.once, cmd.budget, refill(cmd.For), refill(string(cmd.Amount))
	}
	if c.onOneCard() {
		done.Budget = cmd.budget
	}
	return done
}

func (c change) onOneCard() bool { return c.action == actionGrant || c.action == actionReset }

func (h *handler) changeClient(r *http.Request, operator string, ref reference, cmd command, c change) (message string, failed *problem) {
	client, failed := h.profile(r, ref)
	if failed != nil {
		return "", failed
	}
	cards := slices.DeleteFunc(client.Cards, func(b card) bool {
		return !b.Changeable() || b.Handle() != cmd.budget && (cmd.budget != "" || c.onOneCard())
	})
	if len(cards) == 0 {
		return "", problemf(http.StatusConflict, "Nothing was changed: the client no longer has that limiter.")
	}
	if c.action == actionReset {
		if failed := confirmed(cards[0], cmd.used); failed != nil {
			return "", failed
		}
	}
	log := h.logFor(c, operator)
	if client.customer != nil {
		log = log.With("customer", printable(client.customer.id()))
	}
	var changed []string
	for _, b := range cards {
		if !c.concerns(b) {
			continue
		}
		if problem := c.apply(r.Context(), log, b.budget, b.standing); problem != nil {
			failed = cmp.Or(failed, problemf(problem.status, "%s: %s", b.Title(), problem.message))
		} else {
			changed = append(changed, b.Status.Name)
		}
	}
	on := strings.Join(slices.Compact(changed), ", ")
	if failed == nil {
		return c.inWords(on, cards), nil
	} else if on != "" {
		failed.message += " It was done on " + on + "."
	}
	return "", failed
}

// concerns reports whether c may have anything to do on b.
func (c change) concerns(b card) bool {
	return !b.Answered() || (c.action != actionUnthrottle || b.throttled()) && (c.action != actionUnblock || b.Blocked())
}

// confirmed allows the reset of a count that can be logged, and that the operator has seen.
// Settlements lower a count a little. One that has fallen by half has been reset or renewed
// since, perhaps by this same form on another replica.
func confirmed(b card, used string) *problem {
	switch seen, err := strconv.Atoi(used); {
	case err != nil:
		return problemf(http.StatusBadRequest, "Nothing was changed: a reset must be confirmed.")
	case !b.Answered():
		return notAnswering
	case b.QuotaUsed() < seen-seen/2:
		return problemf(http.StatusConflict, "The count has fallen from %s to %s since you saw it, so it was not reset again.", number(seen), number(b.QuotaUsed()))
	}
	return nil
}

// inWords tells of c, which has changed the limiters that on names. The cards are from before.
func (c change) inWords(on string, cards []card) string {
	switch {
	case on == "":
		return "There was nothing to lift."
	case c.action == actionUnthrottle:
		return "Unthrottled on " + on + ". Quotas are as they were."
	case c.action == actionUnblock:
		return "Unblocked on " + on + ". Counts are as they were."
	case c.action == actionReset:
		return fmt.Sprintf("Reset the quota on %s, of which %s had been used.", on, number(cards[0].QuotaUsed()))
	case c.action == actionGrant && c.amount < 0:
		return fmt.Sprintf("Took back %s on %s.", number(-c.amount), on)
	case c.action == actionGrant:
		return fmt.Sprintf("Granted %s on %s.", number(c.amount), on)
	}
	message := fmt.Sprintf("Blocked on %s for %s.", on, waitInWords(wholeSeconds(c.span)))
	if slices.ContainsFunc(cards, func(b card) bool { return c.isOutlasted(b.standing) }) {
		message += " " + longerBlock
	}
	return message
}

// refill returns what stays in a field after a mistake: all but a key that was pasted there.
func refill(text string) string {
	const longest = 40
	if looksLikeKey(text) || len(text) > longest {
		return ""
	}
	return printable(text)
}

var (
	// longRun matches what is long enough to be an API key.
	longRun = regexp.MustCompile(`[\w+/=~-]{13,}`)
	// fewWords matches such a run if a person is likelier to have made it up.
	fewWords = regexp.MustCompile(`^[a-z-]{1,20}$`)
)

// looksLikeKey is a guess, for a field in which no key belongs.
func looksLikeKey(text string) bool {
	return slices.ContainsFunc(longRun.FindAllString(text, -1), func(run string) bool { return !fewWords.MatchString(run) })
}
