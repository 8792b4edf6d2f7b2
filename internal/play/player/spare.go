package player

import (
	"maps"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/world"
)

// spares are servers that start while another works, so that a fresh one need not be waited for.
type spares struct {
	wanted int
	// env is what they were started with.
	env     map[string]string
	waiting []spare
	// unused counts those that were started and never asked anything.
	unused int
}

type spare struct {
	site    *world.Site
	process Process
}

// StartAhead keeps so many fresh servers starting or ready. Their copies must not be able to meet, nor leave
// anything behind. The caller ends it with StopSpares.
func (p *Player) StartAhead(count int) { p.host.spares.wanted = count }

// StopSpares ends the servers that were started ahead, and counts them as starts.
func (p *Player) StopSpares() {
	s := &p.host.spares
	var stopping sync.WaitGroup
	for _, each := range s.waiting {
		stopping.Go(each.discard)
	}
	stopping.Wait()
	p.Starts += len(s.waiting) + s.unused
	*s = spares{}
}

func (s spare) discard() {
	s.process.StopAfter(0)
	s.site.Discard()
}

// takeSpare makes a spare the server, if one is as a server started now would be.
func (h *host) takeSpare(env map[string]string) bool {
	s := &h.spares
	if len(s.waiting) == 0 || h.resume || h.site.Answering() || !maps.Equal(env, s.env) {
		return false
	}
	next := s.waiting[0]
	s.waiting = s.waiting[1:]
	select {
	case <-next.process.Exited():
		// It does not bear being left idle, and its death is no part of any case.
		next.discard()
		s.wanted, s.unused = 0, s.unused+1
		return false
	default:
	}
	h.site.Discard()
	h.site = next.site
	h.adopt(next.process)
	h.addSpares()
	return true
}

func (h *host) addSpares() {
	for s := &h.spares; len(s.waiting) < s.wanted && h.ctx.Err() == nil; {
		site := h.config.World.NewSite()
		process, err := h.launch(site, s.env, false)
		if err != nil {
			site.Discard()
			s.wanted = 0 // the next ordinary start tells why
			return
		}
		s.waiting = append(s.waiting, spare{site, process})
	}
}
