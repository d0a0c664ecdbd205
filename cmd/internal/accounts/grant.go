package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/weir/weir/cmd/internal/cli"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
)

// Grant is "weir grant".
var Grant = cli.Command{
	Name: "grant",
	Usage: `weir grant [-store URL] [-id ID] FILE LIMITER CUSTOMER N
        Raise a customer's longest quota by N, as in 5000 or 2M; a negative N takes a grant back.
        CUSTOMER is a name in the keys file, a key, or its sha256:HEX.
        -store         as for serve
        -id            such as a payment's; a grant whose id repeats does nothing`,
	Setup: func(set *flag.FlagSet) func([]string, io.Writer, io.Writer) error {
		var g grant
		set.StringVar(&g.store, "store", "", "")
		set.Func("id", "", func(id string) error {
			if g.id = id; strings.TrimSpace(id) == "" {
				return errors.New("it is empty, so a repeat would be granted again")
			}
			return nil
		})
		repeated := cli.WatchRepeats(set)
		return func(operands []string, stdout, _ io.Writer) (err error) {
			if len(operands) != 4 {
				return fmt.Errorf("grant takes FILE LIMITER CUSTOMER N, which is four operands, not %d", len(operands))
			}
			g.file, g.limiter, g.customer = operands[0], operands[1], operands[2]
			g.amount, err = parseAmount(operands[3])
			if err = cmp.Or(repeated(), err); err != nil {
				return err
			}
			return g.run(context.Background(), stdout)
		}
	},
}

type grant struct {
	store, id, file, limiter, customer string
	amount                             int
}

var amountText = regexp.MustCompile(`^([+-]?)([\d.]+[kKmM]?)$`)

// parseAmount reads a number as a rate has it, with a sign.
func parseAmount(text string) (int, error) {
	if m := amountText.FindStringSubmatch(strings.TrimSpace(text)); m != nil {
		total, err := weir.ParseRate(m[2] + " total")
		if n, _ := strconv.Atoi(m[1] + strings.TrimSuffix(total.String(), " total")); err == nil && n != 0 {
			return n, nil
		}
	}
	return 0, errors.New("N must be a whole number from 1 to 1e15 with no separators, as in 5000 or 2M, or negative to take a grant back")
}

func (g grant) run(ctx context.Context, stdout io.Writer) error {
	// First with no store, so that a mistake makes neither a file nor a table.
	if _, _, err := g.find(); err != nil {
		return err
	}
	store, err := openStore(ctx, g.store, g.file, true)
	if err != nil {
		return err
	}
	defer store.Close()
	var isNew bool
	limiter, customer, err := g.find(weir.WithStore(store.Store), weir.WithOnCharge(func(context.Context, weir.Charge) { isNew = true }))
	if err != nil {
		return err
	}
	if g.id == "" {
		g.id = rand.Text()
	}
	actor := limiter.Client(customer.ID).At(customer.Rate())
	if err := actor.Grant(ctx, g.amount, g.id); errors.Is(err, weir.ErrUnavailable) {
		return fmt.Errorf("%w; the grant may be stored, so repeat it with -id %q", err, g.id)
	} else if err != nil {
		return err
	}
	outcome := fmt.Sprintf("Granted %d to %s", g.amount, customer.Name)
	if limiter.Status().Shadow { // which gives no Charge to tell by
		outcome += ", unless the id repeats,"
	} else if !isNew {
		outcome = "Nothing changed: that id was already granted to " + customer.Name
	}
	fmt.Fprintf(stdout, "%s under %s, in %s.\n", outcome, g.limiter, store.Name)
	// The grant is stored, so a failure from here on must not ask for a repeat.
	if quotas, err := quotasOf(ctx, actor); err == nil {
		for _, q := range quotas {
			fmt.Fprintf(stdout, "%v: %d used of %d\n", q.Rate, q.Used, q.Limit)
		}
	}
	return nil
}

func (g grant) find(options ...weir.Option) (*weir.Limiter, weirconfig.Customer, error) {
	rosters, err := rostersIn(g.file, options...)
	if err != nil {
		return nil, weirconfig.Customer{}, err
	}
	var names []string
	for _, r := range rosters {
		if names = append(names, r.Limiter.Name()); r.Limiter.Name() != g.limiter {
			continue
		}
		c, err := r.Find(g.customer)
		switch {
		case err != nil:
			err = fmt.Errorf("limiter %q: %w", g.limiter, err)
		case c.ID == "":
			err = fmt.Errorf("the keys file has only the digest of %s's key, by which no store finds its count; give the key itself", c.Name)
		case c.Suspended():
			err = fmt.Errorf("%s is suspended; give it a plan in the keys file first", c.Name)
		case !c.Rate().HasQuota():
			err = fmt.Errorf("the rate of %s, %v, has no quota to raise", c.Name, c.Rate())
		}
		return r.Limiter, c, err
	}
	return nil, weirconfig.Customer{}, fmt.Errorf("unknown limiter; those of %s with a keys_file and a quota are: %s", g.file, strings.Join(names, ", "))
}
