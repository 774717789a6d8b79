package store

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// trafficWidths are like periodWidths, for activity_periods.
var trafficWidths = []int64{192 * hour, 24 * hour, 4 * hour, hour}

// TrafficSQL returns a query of project_id, agent, executions and no_content, whose sets add up to the minutes of
// a span. projects is a condition on project_id, and agent is sure to be set only where no_content is not empty.
// With no condition the query is faster, and neither name can be relied on.
func TrafficSQL(since, until time.Time, projects string) string {
	from, to := spanSeconds(since, until)
	if from -= from % 60; until.Nanosecond() > 0 {
		to++
	}
	// Each width takes the middle of what is left, and leaves the two ends to the next.
	periods, left := []string{"false"}, [][2]int64{{from, (to + 59) / 60 * 60}}
	for _, width := range trafficWidths {
		var ends [][2]int64
		for _, r := range left {
			if first, last := (r[0]+width-1)/width*width, r[1]/width*width; first < last {
				periods = append(periods, fmt.Sprintf("width = %d AND start >= %d AND start < %d", width, first, last))
				ends = append(ends, [2]int64{r[0], first}, [2]int64{last, r[1]})
			} else {
				ends = append(ends, r)
			}
		}
		left = ends
	}
	minutes := []string{"false"}
	for _, r := range left {
		if r[0] < min(r[1], math.MaxUint32) {
			minutes = append(minutes, fmt.Sprintf("minute BETWEEN %d AND %d", r[0], min(r[1]-1, math.MaxUint32)))
		}
	}
	const columns = "SELECT project_id, agent, executions, no_content FROM "
	rows := "project_id = ''"
	if projects != "" {
		rows = all("project_id != ''", projects)
	}
	return columns + "activity_periods WHERE " + all(strings.Join(periods, " OR "), rows) +
		" UNION ALL " + columns + "activity_minutes WHERE " + all(strings.Join(minutes, " OR "), projects)
}
