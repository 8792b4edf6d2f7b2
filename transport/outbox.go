package transport

import "sync"

// Outbox lets Send return at once on a connection whose writes may block.
type Outbox struct {
	mu     sync.Mutex
	frames []Frame
	filled chan struct{}
}

// NewOutbox hands each added frame to write, in order and one at a time, until the feed stops.
func NewOutbox(feed *Feed, write func(Frame)) *Outbox {
	o := &Outbox{filled: make(chan struct{}, 1)}
	feed.Go(func() {
		for {
			select {
			case <-o.filled:
			case <-feed.Context.Done():
				return
			}
			o.mu.Lock()
			frames := o.frames
			o.frames = nil
			o.mu.Unlock()
			for _, frame := range frames {
				write(frame)
			}
		}
	})
	return o
}

// Add queues a frame.
func (o *Outbox) Add(frame Frame) {
	o.mu.Lock()
	o.frames = append(o.frames, frame)
	o.mu.Unlock()
	select {
	case o.filled <- struct{}{}:
	default:
	}
}
