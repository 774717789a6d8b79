package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"picket/internal/config"
)

// Params are the values of a statement's {name:Type} placeholders. They travel apart from its text, so no value
// can change its meaning. Give a time.Time the type DateTime64(9).
type Params map[string]any

// Scan copies the columns of the current row into its arguments.
type Scan func(dest ...any) error

// named keeps only what the statement uses: the driver would bind a value with no placeholder into the text.
func (p Params) named(sql string) []any {
	var args []any
	for name, value := range p {
		if !strings.Contains(sql, "{"+name+":") {
			continue
		}
		if t, ok := value.(time.Time); ok {
			value = timeParam(t)
		}
		args = append(args, clickhouse.Named(name, value))
	}
	return args
}

// timeParam stays within what is stored, since ClickHouse wraps a time that it cannot hold. The padding is there
// because it reads a number of under five digits as a year.
func timeParam(t time.Time) string {
	text := fmt.Sprintf("%010d", min(max(t.Unix(), 0), math.MaxUint32))
	if t.Nanosecond() == 0 {
		return text
	}
	return fmt.Sprintf("%s.%09d", text, t.Nanosecond())
}

// Exec runs a statement that returns no rows.
func (s *Store) Exec(ctx context.Context, sql string, params Params) error {
	return explain(retry(ctx, quorumCodes, func() error { return s.conn.Exec(ctx, sql, params.named(sql)...) }))
}

// Select reads all rows into dest, a pointer to a slice of structs with ch tags.
func (s *Store) Select(ctx context.Context, dest any, sql string, params Params) error {
	return s.read(ctx, func(ctx context.Context) (bool, error) {
		return true, s.conn.Select(ctx, dest, sql, params.named(sql)...)
	})
}

// Query calls each for every row, and stops at its first error.
func (s *Store) Query(ctx context.Context, sql string, params Params, each func(Scan) error) error {
	sql, params, err := s.withAllowlist(ctx, sql, params)
	if err != nil {
		return err
	}
	if !s.layout.sharded() {
		// GLOBAL copies a subquery's rows into a temporary table, even with no other shard to send it to.
		sql = strings.ReplaceAll(sql, "GLOBAL ", "")
	}
	var stopped error
	err = s.read(ctx, func(ctx context.Context) (bool, error) {
		rows, err := s.conn.Query(ctx, sql, params.named(sql)...)
		if err != nil {
			return true, err
		}
		defer rows.Close()
		for rows.Next() {
			if stopped = each(rows.Scan); stopped != nil {
				return false, nil
			}
		}
		return false, rows.Err()
	})
	if stopped != nil {
		return stopped
	}
	return err
}

// read runs a query under the time limit. It tries a repeatable one twice, since a pooled connection
// may be to a server that has since restarted.
func (s *Store) read(ctx context.Context, run func(context.Context) (repeatable bool, err error)) error {
	limit, advice := s.settings.QueryTimeout, "clickhouse.query_timeout"
	if most := time.Duration(s.limits.maxTime * float64(time.Second)); most > 0 && most < limit {
		limit, advice = most, "the cap on max_execution_time in ClickHouse"
	}
	// The server enforces the limit. The timer covers a server that has hung. It is not a context deadline, because
	// the driver would use that in place of max_execution_time.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer time.AfterFunc(limit+time.Second, func() { cancel(ErrTimeout) }).Stop()
	settings := clickhouse.Settings{"readonly": 2, "cancel_http_readonly_queries_on_client_close": 1}
	if !s.limits.fixedTime {
		settings["max_execution_time"] = fmt.Sprintf("%.3f", max(limit.Seconds(), 0.001))
	}
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(settings))
	repeatable, err := run(ctx)
	if repeatable && ctx.Err() == nil && errors.Is(explain(err), ErrUnavailable) {
		err = retry(ctx, quorumCodes, func() (err error) { _, err = run(ctx); return err })
	}
	if err != nil && (hasCode(err, codeTimeoutExceeded, codeTooSlow) || errors.Is(context.Cause(ctx), ErrTimeout)) {
		return fmt.Errorf("%w after %s: narrow it, or raise %s", ErrTimeout, config.FormatDuration(limit), advice)
	}
	if err = explain(err); errors.Is(err, ErrDamaged) {
		s.damage.noteUnreadable(err.Error())
	}
	return err
}

// retry runs a statement up to five times, over about two seconds, while it fails with one of the codes.
func retry(ctx context.Context, codes []int32, run func() error) error {
	err := run()
	for attempt := 1; attempt < 5 && hasCode(err, codes...); attempt++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * (100*time.Millisecond + rand.N(200*time.Millisecond))):
		}
		err = run()
	}
	return err
}

// Insert writes rows into a table given as "name (column, ...)". They are durable when it returns.
func (s *Store) Insert(ctx context.Context, into string, rows ...[]any) error {
	if len(rows) == 0 {
		return nil
	}
	return explain(retry(ctx, quorumCodes, func() error {
		batch, err := s.conn.PrepareBatch(ctx, "INSERT INTO "+into)
		if err != nil {
			return err
		}
		defer batch.Close()
		for _, row := range rows {
			if err := batch.Append(row...); err != nil {
				return err
			}
		}
		return batch.Send()
	}))
}
