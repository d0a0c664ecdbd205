package main

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestALinkDelaysEachWriteWithoutQueueing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const delay, gap, writes = time.Millisecond, time.Microsecond, 200
		from, sender := io.Pipe()
		receiver, to := io.Pipe()
		go forward(to, from, delay)
		start := time.Now()
		go func() {
			defer sender.Close()
			for i := range writes {
				_, _ = sender.Write([]byte{byte(i)})
				time.Sleep(gap)
			}
		}()
		got := make([]byte, 1)
		for i := range writes {
			_, err := receiver.Read(got)
			if want := delay + time.Duration(i)*gap; err != nil || got[0] != byte(i) || time.Since(start) != want {
				t.Errorf("read %d, %v after %v; want %d after %v", got[0], err, time.Since(start), i, want)
			}
		}
		if _, err := receiver.Read(got); !errors.Is(err, io.EOF) {
			t.Errorf("after the sender closed: got %v, want EOF", err)
		}
	})
}
