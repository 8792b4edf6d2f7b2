package campaign

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/report"
)

// ParseShard reads "I/N", counted from 1.
func ParseShard(text string) (*report.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(first))
	count, countErr := strconv.Atoi(strings.TrimSpace(second))
	if errors.Join(indexErr, countErr) != nil || index < 1 || index > count {
		return nil, fmt.Errorf("--shard is %q; write I/N with I from 1 to N, as in 2/4", text)
	}
	return &report.Shard{Index: index, Count: count}, nil
}

// owns says whether a job falls to this shard.
func (c *campaign) owns(j job) bool {
	return c.Shard == nil || j.index%c.Shard.Count == c.Shard.Index-1
}

// warmsUp says whether every shard plays a job, since sources learn the server's ids and paths from it.
// Only its owner counts it.
func (j job) warmsUp() bool { return j.fixed != nil && j.fixed.Phase == extend.Realistic }
