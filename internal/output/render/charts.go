package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/report"
)

// chart shows the outcomes and latencies of tools or message types. All rows share one logarithmic axis.
type chart struct {
	ID, Title string
	Rows      []chartRow
	Buckets   int
	Ticks     []tick
}

type chartRow struct {
	report.Statistics
	Median, Worst string
	Bars          []bar
}

// bar is one bucket of a histogram; its height is a percentage.
type bar struct {
	Height int
	Label  string
}

// tick is a label on the axis, at a percentage of its width.
type tick struct {
	At    int
	Label string
}

func newChart(id, title string, statistics []report.Statistics) chart {
	c := chart{ID: id, Title: title}
	first, end := math.MaxInt, 0
	for _, s := range statistics {
		at := slices.IndexFunc(c.Rows, func(row chartRow) bool { return row.Name == s.Name })
		if at < 0 {
			at, c.Rows = len(c.Rows), append(c.Rows, chartRow{Statistics: report.Statistics{Name: s.Name}})
		}
		c.Rows[at].addPhase(s)
		for bucket, count := range s.Latency {
			if count > 0 {
				first, end = min(first, bucket), max(end, bucket+1)
			}
		}
	}
	const leastBuckets = 10
	first = min(first, end)
	c.Buckets = max(end-first, leastBuckets)
	for i := range c.Rows {
		c.Rows[i].draw(first, c.Buckets)
	}
	for edge := 10 * time.Microsecond; edge <= 100*time.Second; edge *= 10 {
		// Bucket i ends at 2^i microseconds.
		if at := int(100 * (math.Log2(float64(edge.Microseconds())) + 1 - float64(first)) / float64(c.Buckets)); at > 5 && at < 95 {
			c.Ticks = append(c.Ticks, tick{at, briefDuration(edge)})
		}
	}
	slices.SortStableFunc(c.Rows, func(a, b chartRow) int {
		return cmp.Or(min(1, b.Exceptions)-min(1, a.Exceptions), b.Runs-a.Runs)
	})
	return c
}

func (row *chartRow) addPhase(s report.Statistics) {
	row.Runs, row.Successes = row.Runs+s.Runs, row.Successes+s.Successes
	row.Refusals, row.Exceptions = row.Refusals+s.Refusals, row.Exceptions+s.Exceptions
	row.Latency = append(row.Latency, make([]int, max(0, len(s.Latency)-len(row.Latency)))...)
	for bucket, count := range s.Latency {
		row.Latency[bucket] += count
	}
}

func (row *chartRow) draw(first, buckets int) {
	row.Median, row.Worst, row.Bars = "–", "–", make([]bar, buckets)
	if row.Latency.Quantile(1) == 0 {
		return
	}
	row.Median, row.Worst = briefDuration(row.Latency.Quantile(0.5)), briefDuration(row.Latency.Quantile(0.99))
	tallest := slices.Max(row.Latency)
	for bucket, count := range row.Latency {
		if count > 0 {
			row.Bars[bucket-first] = bar{max(8, 100*count/tallest), Count(count, "response") + " under " + briefDuration(time.Microsecond<<bucket)}
		}
	}
}

func briefDuration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%d µs", d.Microseconds())
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Round(time.Millisecond).Milliseconds())
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}
