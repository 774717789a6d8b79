package store

import (
	"testing"

	"picket/internal/config"
)

// KnowOnly makes this binary an older picket until restore is called.
func KnowOnly(versions int) (restore func()) {
	all := migrations
	migrations = func() []migration { return all()[:versions] }
	return func() { migrations = all }
}

// MakeStepTable does the first thing that an upgrade does.
func MakeStepTable(t *testing.T, s *Store) error {
	return s.define(t.Context(), s.layout.database, stepTable)
}

// Render returns every migration's statements for a kind of server.
func Render(t *testing.T, cluster config.Cluster, cloud, replicatedDatabase bool) (all []string) {
	l := layout{database: defaultDatabase, cluster: cluster, retention: defaultRetention, trailRetention: defaultTrailRetention, upgrading: true, cloud: cloud, replicatedDatabase: replicatedDatabase}
	for i, m := range migrations() {
		if int(m.version) != i+1 {
			t.Fatalf("migration %s should have the number %d", m.name, i+1)
		}
		statements, err := l.statements(m.source)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, statements...)
	}
	return all
}

// WriteSettings returns the settings of ingest on a cluster.
func WriteSettings(cluster config.Cluster) map[string]any {
	return layout{cluster: cluster}.writeSettings()
}

// SetRecountRows sets the findings that a statement of a recount takes, until restore is called.
func SetRecountRows(rows uint64) (restore func()) {
	before := recountRows
	recountRows = rows
	return func() { recountRows = before }
}
