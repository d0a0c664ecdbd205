package model

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// A Refusal is an error of weir serve's own, in words for the client.
type Refusal struct {
	Status  int
	Message string
	Code    string // "" for the usual one of the status
}

func (r *Refusal) Error() string { return r.Message }

func badRequest(message string) *Refusal {
	return &Refusal{Status: http.StatusBadRequest, Message: message}
}

// errorNames has the type and code that the SDKs expect with each status.
var errorNames = map[int][2]string{
	http.StatusBadRequest:            {"invalid_request_error", "invalid_request"},
	http.StatusUnauthorized:          {"authentication_error", "invalid_api_key"},
	http.StatusNotFound:              {"not_found_error", "not_found"},
	http.StatusRequestEntityTooLarge: {"request_too_large", "request_too_large"},
	http.StatusTooManyRequests:       {"rate_limit_error", "rate_limit_exceeded"},
	http.StatusBadGateway:            {"api_error", "bad_gateway"},
}

// QuotaSpent is the code of a refusal that no short wait cures.
const QuotaSpent = "insufficient_quota"

// Write answers in plain text or, with forSDKs, in a shape that OpenAI's and Anthropic's both read.
func (r *Refusal) Write(w http.ResponseWriter, forSDKs bool) {
	if !forSDKs {
		http.Error(w, r.Message, r.Status)
		return
	}
	type detail struct {
		Type    string  `json:"type"`
		Code    string  `json:"code"`
		Param   *string `json:"param"`
		Message string  `json:"message"`
	}
	names := cmp.Or(errorNames[r.Status], [2]string{"api_error", "unavailable"})
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(r.Status)
	_ = json.NewEncoder(w).Encode(struct { // it fails only if the client has gone
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{Type: names[0], Code: cmp.Or(r.Code, names[1]), Message: r.Message}})
}
