// Adds a book with pgx, and prints what it reads as JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/jackc/pgconn"
	"github.com/jackc/pgx/v4"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, os.Getenv("DATABASE_URL"))
	check(err)
	check(conn.Ping(ctx))

	var added int32
	check(conn.BeginFunc(ctx, func(tx pgx.Tx) error {
		return tx.QueryRow(ctx, `INSERT INTO book (author_id, title, price) VALUES ($1, $2, $3)
			RETURNING id`, 2, "Weirs", 3.5).Scan(&added)
	}))
	// CopyFrom sends COPY in the binary format.
	copied, err := conn.CopyFrom(ctx, pgx.Identifier{"author"}, []string{"name"},
		pgx.CopyFromRows([][]any{{"Cy"}, {"Di"}}))
	check(err)

	batch := &pgx.Batch{}
	for id := 1; id <= 2; id++ {
		batch.Queue(`SELECT name, title, price::text, pages FROM book
			JOIN author ON author.id = author_id WHERE book.id = $1`, id)
	}
	results := conn.SendBatch(ctx, batch)
	books := make([][4]any, batch.Len())
	for i := range books {
		check(results.QueryRow().Scan(&books[i][0], &books[i][1], &books[i][2], &books[i][3]))
	}
	check(results.Close())

	var refusal *pgconn.PgError
	if _, err = conn.Exec(ctx, "SELECT * FROM secret"); !errors.As(err, &refusal) {
		log.Fatal("expected a refusal, got ", err)
	}
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"added": added, "copied": copied, "books": books, "refused": refusal.Code}))
}
