package main

import (
	"context"
	"iter"
	"strings"
	"time"
)

// A model yields an answer of up to maxTokens, one token at a time, and stops when ctx ends.
type model func(ctx context.Context, maxTokens int) iter.Seq[string]

// fakeModel repeats one sentence, slowly enough that streams overlap.
func fakeModel(ctx context.Context, maxTokens int) iter.Seq[string] {
	words := strings.Fields("A weir lets a river pass at a steady pace.")
	return func(yield func(string) bool) {
		for i := range maxTokens {
			time.Sleep(time.Millisecond)
			if ctx.Err() != nil || !yield(words[i%len(words)]+" ") {
				return
			}
		}
	}
}
