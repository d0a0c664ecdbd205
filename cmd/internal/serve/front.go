package serve

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weir/weir/cmd/internal/model"
	"github.com/weir/weir/cmd/internal/proxy"
	weirconfig "github.com/weir/weir/config"
	weir "github.com/weir/weir/core"
	weirhttp "github.com/weir/weir/nethttp"
)

// A front is the handler of clients' requests: the file's gate, with what a model server
// needs before and after it. For a file that has none of that, it is only the gate.
type front struct {
	limits   *weirconfig.Limits
	gated    http.Handler
	forward  func(http.ResponseWriter, *http.Request, proxy.Order) (cut bool)
	lendsKey bool // that of the upstream, so only listed keys may pass
	bodies   model.Bodies
	inquiry  *weir.Limiter // of the usage path
}

func newFront(limits *weirconfig.Limits, forward func(http.ResponseWriter, *http.Request, proxy.Order) bool, lendsKey bool) *front {
	f := &front{limits: limits, forward: forward, lendsKey: lendsKey, inquiry: newInquiryLimiter()}
	f.gated = weirhttp.Guard(limits.Gate())(http.HandlerFunc(f.admitted))
	return f
}

// A visit is what is known of a request that needs more than the gate.
type visit struct {
	file  weirconfig.View
	match weirconfig.Match
	call  *model.Call // nil unless it is to a model, and a limiter needs to know
	cut   bool
}

type visitKey struct{}

func visitOf(ctx context.Context) *visit {
	v, _ := ctx.Value(visitKey{}).(*visit)
	return v
}

var (
	unknownKey = &model.Refusal{Status: http.StatusUnauthorized, Message: "The API key is missing or unknown."}
	noRoute    = &model.Refusal{Status: http.StatusNotFound, Message: "Nothing is served for this method and path."}
	noSocket   = &model.Refusal{Status: http.StatusBadRequest, Message: "A WebSocket cannot be used here, since its cost would never be reported."}
)

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file := f.limits.View()
	if path := file.UsagePath(); path != "" && r.URL.Path == path && !proxy.IsPreflight(r) {
		f.answerUsage(w, r, file)
		return
	}
	if !f.lendsKey && !file.ModelServer() && !file.NeedsMatch() {
		f.gated.ServeHTTP(w, r)
		return
	}
	v := &visit{file: file, match: file.Match(r)}
	if refusal := f.examine(r, v); refusal != nil {
		refuse(w, file, refusal)
		return
	}
	if v.call != nil {
		defer v.call.Close()
	}
	if f.gated.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitKey{}, v))); v.cut {
		panic(http.ErrAbortHandler) // only now, since a limiter lowers no charge after a panic
	}
}

// examine refuses what the limiters could not rightly charge for, and reads a body that they need.
func (f *front) examine(r *http.Request, v *visit) (refusal *model.Refusal) {
	isClosed := f.lendsKey || v.file.ModelServer()
	switch {
	case proxy.IsPreflight(r): // it needs no key, and is lent none
		if v.match.Key = ""; isClosed && r.URL.Path != v.file.UsagePath() && !v.file.Covers(r.Header.Get("Access-Control-Request-Method"), r) {
			return noRoute
		}
		return nil
	case f.lendsKey && v.match.Key == "":
		return unknownKey
	case isClosed && (!v.file.Covers(r.Method, r) || strings.EqualFold(r.Method, http.MethodTrace)): // TRACE would echo the key
		return noRoute
	case v.match.Units == nil && !v.match.KeysOnModel:
		return nil
	}
	// A server might take any method that has a body for POST.
	mayPost, upgrades := r.ContentLength != 0 || strings.EqualFold(r.Method, http.MethodPost), proxy.IsWebSocket(r)
	if mayPost || upgrades {
		v.call, refusal = model.Recognise(weirconfig.Paths(r))
	}
	switch {
	case upgrades && v.match.Units != nil && (isClosed || v.call != nil):
		return noSocket
	case !mayPost:
		v.call = nil
	case v.call != nil && (v.match.Estimates || v.match.KeysOnModel) && !v.match.Stranger:
		return f.read(r, v)
	}
	return refusal
}

func (f *front) read(r *http.Request, v *visit) *model.Refusal {
	payer := v.match.Key
	if v.match.Stranger {
		payer = "" // all are one payer, so that they leave room for customers
	} else if payer == "" {
		payer = v.file.ClientIP(r).String()
	}
	if refusal := v.call.Read(r, &f.bodies, payer); refusal != nil {
		return refusal
	}
	var priced bool
	if v.call.Price, priced = v.file.Price(v.call.Model); !priced && slices.Contains(v.match.Units, "price") {
		v.call.Close()
		return &model.Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf("The model %q has no price here.", v.call.Model)}
	}
	return nil
}

// admitted passes on a request that the limiters have let through.
func (f *front) admitted(w http.ResponseWriter, r *http.Request) {
	v := visitOf(r.Context())
	if v == nil {
		f.forward(w, r, proxy.Order{})
		return
	}
	pending, _ := r.Context().Value(weir.MeterKey).(*weir.Pending) // nil if the client is exempt
	order := proxy.Order{Metered: v.match.Meters && pending != nil, CustomerKey: v.match.Key, KeyHeader: v.match.KeyHeader, ModelServer: v.file.ModelServer()}
	isMetered := order.Metered && v.match.Units != nil
	if v.call != nil && isMetered {
		if order.Call, order.Units = v.call, v.match.Units; !v.call.IsRead() {
			if refusal := f.read(r, v); refusal != nil {
				pending.Unserved()
				refuse(w, v.file, refusal)
				return
			}
		}
	}
	if v.call != nil && v.call.IsRead() {
		v.call.Send(r, isMetered)
	}
	v.cut = f.forward(w, r, order)
}

// estimate is the cost of "cost: estimate".
func estimate(r weir.Request, unit string) int {
	switch v := visitOf(r.Context()); {
	case v == nil: // the file was reloaded meanwhile
		return 1
	case v.call != nil && v.call.IsRead():
		return v.call.Estimate().In(unit, v.call.Price)
	default:
		return model.EstimateUnread(r.ContentLength).In(unit, v.file.HighestPrice())
	}
}

// modelOf returns the model of the request that ctx belongs to, or "".
func modelOf(ctx context.Context) string {
	if v := visitOf(ctx); v != nil && v.call != nil {
		return v.call.Model
	}
	return ""
}
