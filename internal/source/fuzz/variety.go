package fuzz

import (
	"hash/fnv"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	// sentBits is the size of the record of calls: a deep run sets about a tenth of them.
	sentBits = 1 << 21
	redraws  = 3
	// A tool whose staleness reaches this has run out of new arguments.
	spentAt, maxStaleness = 6, 12
)

// sentCalls remembers which calls were made, in memory of a fixed size. It may take a new call for an old one.
type sentCalls []uint64

func (s sentCalls) place(c call) (word *uint64, bit uint64) {
	sum := fnv.New64a()
	_, _ = sum.Write(append(jsonvalue.Encode(c.Arguments), c.Tool...))
	at := sum.Sum64() >> 20 % sentBits
	return &s[at/64], 1 << (at % 64)
}

func (s sentCalls) has(c call) bool {
	if s == nil {
		return false
	}
	word, bit := s.place(c)
	return *word&bit != 0
}

// add notes a call, and says whether it is new.
func (s *sentCalls) add(c call) bool {
	if *s == nil {
		*s = make(sentCalls, sentBits/64)
	}
	word, bit := s.place(c)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}

// unsent draws valid arguments, and again if the tool has had them already.
func (x *explorer) unsent(t *tool, c extend.Choices) any {
	arguments := t.schema.Draw(c)
	for try := 0; try < redraws && x.sent.has(call{t.name, arguments}); try++ {
		arguments = t.schema.Draw(c)
	}
	return arguments
}

// noteVariety learns from a valid call that needed no other whether the tool has more to give, and whether it needs help.
func (x *explorer) noteVariety(t *tool, c call, succeeded bool) {
	if x.sent.add(c) {
		t.staleness = max(t.staleness-1, 0)
	} else {
		t.staleness = min(t.staleness+3, maxStaleness)
	}
	t.alone++
	if succeeded {
		t.succeededAlone++
	}
}

// easy says whether made-up arguments mostly work, so that harvested ones add little.
func (t *tool) easy() bool { return t.alone >= 4 && t.succeededAlone*4 >= t.alone*3 }
