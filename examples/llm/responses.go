package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	weir "github.com/weir/weir/core"
)

// quotaHeaders describes a limit under OpenAI's names for the unit.
func quotaHeaders(unit string) func(http.Header, weir.Decision) {
	return func(h http.Header, d weir.Decision) {
		h.Set("X-Ratelimit-Limit-"+unit, strconv.Itoa(d.Limit))
		h.Set("X-Ratelimit-Remaining-"+unit, strconv.Itoa(d.Remaining))
		h.Set("X-Ratelimit-Reset-"+unit, d.FullAfter().Round(time.Millisecond).String())
	}
}

// refuse writes OpenAI's error for a limit on the unit.
func refuse(unit string) func(http.ResponseWriter, weir.Request, weir.Decision) {
	return func(w http.ResponseWriter, _ weir.Request, d weir.Decision) {
		problem := apiError{Type: unit, Code: "rate_limit_exceeded"}
		switch d.Reason() {
		case weir.ReasonQuota, weir.ReasonDenied:
			problem.Type, problem.Code = "insufficient_quota", "insufficient_quota"
			problem.Message = "The monthly budget of this key or its organisation is used up. See GET /usage."
		case weir.ReasonInFlight:
			problem.Message = fmt.Sprintf("At most %d requests may be open at once.", d.Limit)
		case weir.ReasonCost:
			problem.Message = fmt.Sprintf("The request is too large for a limit of %d %s.", d.Limit, unit)
		default:
			problem.Message = fmt.Sprintf("Rate limit reached for %s. Try again in %s.", unit, d.RetryAfter.Round(time.Millisecond))
		}
		writeError(w, http.StatusTooManyRequests, problem)
	}
}

func unavailable(w http.ResponseWriter, _ weir.Request) {
	writeError(w, http.StatusServiceUnavailable, apiError{Message: "Try again shortly.", Type: "server_error", Code: "unavailable"})
}

type apiError struct {
	Message string  `json:"message"`
	Type    string  `json:"type"`
	Param   *string `json:"param"`
	Code    string  `json:"code"`
}

func writeError(w http.ResponseWriter, status int, problem apiError) {
	writeJSON(w, status, map[string]apiError{"error": problem})
}

func writeJSON[Body completion | map[string]apiError | map[string]standing](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}
