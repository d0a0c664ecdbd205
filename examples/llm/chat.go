package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	weir "github.com/weir/weir/core"
)

type completion struct {
	ID      string      `json:"id"`
	Object  string      `json:"object"`
	Created int64       `json:"created"`
	Model   string      `json:"model"`
	Choices [1]choice   `json:"choices"`
	Usage   tokenCounts `json:"usage,omitzero"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitempty"`
	Delta        *message `json:"delta,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type tokenCounts struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

func chat(generate model) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx := r.Context()
		request, err := readRequest(r.Body)
		if err != nil {
			weir.Meter(ctx, "tokens", 0) // with no report, the estimate would stand
			writeError(w, http.StatusBadRequest, apiError{Message: err.Error(), Type: "invalid_request_error", Code: "invalid_request"})
			return
		}

		// Each token is reported as it is made, so a client that hangs up still pays.
		weir.Meter(ctx, "tokens", request.promptTokens())
		answer := func(yield func(string) bool) {
			for token := range generate(ctx, request.MaxTokens) {
				weir.Meter(ctx, "tokens", 1)
				if !yield(token) {
					return
				}
			}
		}

		reply := completion{ID: "chatcmpl-" + rand.Text(), Created: time.Now().Unix(), Model: "fake"}
		if request.Stream {
			sendStream(w, reply, answer)
		} else {
			sendWhole(w, reply, request.promptTokens(), slices.Collect(answer))
		}
	}
}

func sendWhole(w http.ResponseWriter, reply completion, promptTokens int, answer []string) {
	reply.Object = "chat.completion"
	reply.Choices[0] = choice{Message: &message{"assistant", strings.Join(answer, "")}, FinishReason: new("length")}
	reply.Usage = tokenCounts{promptTokens, len(answer), promptTokens + len(answer)}
	writeJSON(w, http.StatusOK, reply)
}

func sendStream(w http.ResponseWriter, chunk completion, answer iter.Seq[string]) {
	w.Header().Set("Content-Type", "text/event-stream")
	chunk.Object = "chat.completion.chunk"
	send := func(next choice) bool {
		chunk.Choices[0] = next
		text, _ := json.Marshal(chunk) // strings and numbers always encode
		_, err := fmt.Fprintf(w, "data: %s\n\n", text)
		return err == nil && http.NewResponseController(w).Flush() == nil
	}

	if !send(choice{Delta: &message{Role: "assistant"}}) {
		return
	}
	for token := range answer {
		if !send(choice{Delta: &message{Content: token}}) {
			return
		}
	}
	if send(choice{Delta: &message{}, FinishReason: new("length")}) {
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}
