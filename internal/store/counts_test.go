package store_test

import (
	"fmt"
	"testing"

	"picket/internal/store"
	"picket/internal/testkit/storetest"
	"picket/sink"
)

func TestSlicesOfACountAddUp(t *testing.T) {
	defer store.SetRecountRows(50)()
	db := storetest.New(t)
	var findings []sink.Finding
	for i := range 120 {
		f := storetest.Finding("a", "p", fmt.Sprint("snippet", i%2), fmt.Sprint("run", i/6), fmt.Sprint(i))
		f.Agent = fmt.Sprint("agent", i/60)
		findings = append(findings, f)
	}
	storetest.Write(t, db, findings...)
	storetest.Write(t, db, findings[:30]...)
	eventually(t, "the findings to be counted", func() bool {
		must(t, db.Recount(t.Context()))
		return storetest.Rows(t, db, "SELECT sum(findings) FROM group_counts FINAL") == "(120)"
	})
	expectRows(t, db, "SELECT uniqExact(slice) FROM count_slices", "(3)")
	expectRows(t, db, "SELECT count(), groupUniqArray((findings, executions)) FROM group_counts FINAL", "(2,[(60,20)])")
	expectRows(t, db, "SELECT count(), groupUniqArray((findings, executions)) FROM share_counts FINAL", "(4,[(30,10)])")
}
