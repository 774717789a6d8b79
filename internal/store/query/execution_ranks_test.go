package query_test

import (
	"testing"
	"time"

	"picket/internal/store/query"
	"picket/internal/testkit/storetest"
)

func TestASinceTooLateForNanosecondsListsNoExecution(t *testing.T) {
	db := storetest.New(t)
	storetest.Write(t, db, finding("a", "p", "s", 0))
	for year, want := range map[int]int{1990: 1, 2300: 0} {
		since := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		page, err := query.New(db).Executions(t.Context(), nil, query.ExecutionFilter{Sort: query.ByLastSeen, Span: query.Span{Since: since}})
		must(t, err)
		expect(t, since.String(), len(page.Items), want)
	}
}
