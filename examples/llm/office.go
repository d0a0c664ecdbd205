package main

import (
	"encoding/json"
	"errors"
	"net/http"

	weir "github.com/weir/weir/core"
)

// officeSecret stands in for your staff's sign-in and your payment provider's signature.
const officeSecret = "sk-office"

// office serves the seller's own routes.
func office(budgets *weir.Limiter, b books) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /office/payments", topUp(budgets))
	mux.Handle("GET /office/invoices/{customer}", invoice(budgets, b))
	mux.HandleFunc("GET /office/heaviest", func(w http.ResponseWriter, r *http.Request) {
		fail(w, b.printHeaviest(r.Context(), w))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !bears(r, officeSecret) {
			unauthorized(w)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// topUp is a payment's webhook, which its provider repeats until it gets a 200, and sometimes after.
func topUp(budgets *weir.Limiter) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var payment struct {
			ID, Customer string
			Tokens       int
		}
		if json.NewDecoder(r.Body).Decode(&payment) != nil || payment.ID == "" {
			http.Error(w, `want {"id":"pay-1","customer":"trial","tokens":500}`, http.StatusBadRequest)
			return
		}
		fail(w, budgets.Client(payment.Customer).Grant(r.Context(), payment.Tokens, payment.ID))
	}
}

// invoice prints a customer's month so far.
func invoice(budgets *weir.Limiter, b books) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		customer := r.PathValue("customer")
		if _, ok := organisations[customer]; !ok {
			http.NotFound(w, r)
			return
		}
		current, err := budgets.Client(customer).Usage(r.Context())
		if month := current.Rates[0]; err == nil {
			err = b.printInvoice(r.Context(), w, customer, month.PeriodStart, month.ResetAt)
		}
		fail(w, err)
	}
}

// fail answers with err, if there is one.
func fail(w http.ResponseWriter, err error) {
	if errors.Is(err, weir.ErrUnavailable) {
		http.Error(w, "Try again shortly.", http.StatusServiceUnavailable)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}
