package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

const defaultAnswerTokens, maxAnswerTokens = 20, 4096

type message struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content,omitempty"`
}

type chatRequest struct {
	Messages  []message `json:"messages"`
	MaxTokens int       `json:"max_tokens"`
	Stream    bool      `json:"stream"`
}

// readRequest returns errors that are fit to show to the client.
func readRequest(body io.Reader) (chatRequest, error) {
	request := chatRequest{MaxTokens: defaultAnswerTokens}
	// To the end, since only then does the server watch for a hang-up.
	text, err := io.ReadAll(body)
	switch {
	case err != nil:
		return request, fmt.Errorf("the body must be complete, and at most %d bytes", maxBodyBytes)
	case json.Unmarshal(text, &request) != nil || len(request.Messages) == 0:
		return request, errors.New(`the body must be JSON such as {"messages":[{"role":"user","content":"Hello"}]}`)
	case request.MaxTokens < 1 || request.MaxTokens > maxAnswerTokens:
		return request, fmt.Errorf("max_tokens must be from 1 to %d", maxAnswerTokens)
	}
	return request, nil
}

// promptTokens counts a token for every four bytes.
func (r chatRequest) promptTokens() (tokens int) {
	for _, m := range r.Messages {
		tokens += (len(m.Content) + 3) / 4
	}
	return tokens
}
