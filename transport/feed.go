package transport

import (
	"context"
	"sync"
)

// Feed carries events from a connection's goroutines to its user. Embed it to provide Events.
type Feed struct {
	// Context ends when the feed is stopped.
	Context context.Context
	cancel  context.CancelFunc
	events  chan Event
	running sync.WaitGroup
}

// NewFeed returns a running feed.
func NewFeed() *Feed {
	ctx, cancel := context.WithCancel(context.Background())
	return &Feed{Context: ctx, cancel: cancel, events: make(chan Event, 4)}
}

// Events returns what Emit was given, in order.
func (f *Feed) Events() <-chan Event { return f.events }

// Emit waits until the event is taken, and returns false if the feed stopped first.
func (f *Feed) Emit(event Event) bool {
	select {
	case f.events <- event:
		return true
	case <-f.Context.Done():
		return false
	}
}

// Go runs a function that Stop will wait for.
func (f *Feed) Go(run func()) { f.running.Go(run) }

// Stop ends Context and waits for the functions given to Go.
func (f *Feed) Stop() {
	f.cancel()
	f.running.Wait()
}
