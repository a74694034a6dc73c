package store

import (
	"context"
	"database/sql"
)

// SaveGraph adds or replaces the record of a project's graph.
func (db *DB) SaveGraph(ctx context.Context, project, id string, record []byte) error {
	_, err := db.sql.ExecContext(ctx, `INSERT INTO graphs (project, id, record) VALUES (?, ?, ?)
		ON CONFLICT (project, id) DO UPDATE SET record = excluded.record`, project, id, string(record))
	return err
}

// Graphs returns the record of a project's graph with that id or, if it is empty, all of them, newest first.
func (db *DB) Graphs(ctx context.Context, project, id string) ([][]byte, error) {
	return list(ctx, db, func(rows *sql.Rows, record *[]byte) error { return rows.Scan(record) },
		`SELECT record FROM graphs WHERE project = ?1 AND ?2 IN ('', id) ORDER BY seq DESC`, project, id)
}

// GraphCheckouts lists the checkouts that have graphs, most recently begun first.
func (db *DB) GraphCheckouts(ctx context.Context, limit int) ([]string, error) {
	return list(ctx, db, func(rows *sql.Rows, checkout *string) error { return rows.Scan(checkout) },
		`SELECT concat(record ->> 'checkout') FROM graphs GROUP BY project ORDER BY max(seq) DESC LIMIT ?`, limit)
}
