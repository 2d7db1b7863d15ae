// Revenue prints what each customer has spent, from two CSV files with no headers:
//
//	SELECT id, name, COALESCE(SUM(cents), 0)
//	FROM customers LEFT JOIN orders USING (id) GROUP BY id, name ORDER BY id
//
// Customers are (id, name), each id once, and orders are (id, cents). A hash table,
// two sorters and a join share one budget.
//
//	revenue [-memory MiB] customers.csv orders.csv
package main

import (
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"

	"github.com/tungsort/tungsort"
	"github.com/tungsort/tungsort/join"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/scratch"
	"github.com/tungsort/tungsort/sortkey"
)

func main() {
	log.SetFlags(0)
	mib := flag.Int64("memory", 64, "the whole query's budget in `MiB`")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: revenue [-memory MiB] customers.csv orders.csv")
	}
	customers, err := os.Open(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	orders, err := os.Open(flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	m, err := memory.NewManager(memory.Options{Limit: *mib << 20})
	if err != nil {
		log.Fatal(err)
	}
	task := m.NewTask("revenue")
	err = revenue(context.Background(), task, os.Stdout, customers, orders)
	if err := errors.Join(err, task.Close(), m.Close()); err != nil {
		log.Fatal(err)
	}
}

// revenue runs the query in a task's memory.
func revenue(ctx context.Context, task *memory.Task, w io.Writer, customers, orders io.Reader) error {
	names, err := tungsort.New(ctx, tungsort.Options{Task: task})
	if err != nil {
		return err
	}
	defer names.Close()
	sums, err := tungsort.New(ctx, tungsort.Options{Task: task, Combine: addCents})
	if err != nil {
		return err
	}
	defer sums.Close()

	var key []byte
	err = readCSV(customers, func(id int64, name string) error {
		key = sortkey.AppendInt64(key[:0], id, sortkey.Asc)
		return names.Add(key, []byte(name))
	})
	if err != nil {
		return fmt.Errorf("customers: %w", err)
	}
	if err := groupOrders(ctx, task, sums, orders); err != nil {
		return fmt.Errorf("orders: %w", err)
	}

	left, err := names.Sorted()
	if err != nil {
		return err
	}
	right, err := sums.Sorted()
	if err != nil {
		return err
	}
	rows, err := join.New(ctx, left, right, join.Options{Type: join.Left, Task: task})
	if err != nil {
		return err
	}
	defer rows.Close()
	return writeCSV(w, rows)
}

// groupOrders sums orders in a hash table, and hands the partial sums to a sorter,
// which folds them.
func groupOrders(ctx context.Context, task *memory.Task, sums *tungsort.Sorter, orders io.Reader) error {
	disk, err := scratch.New(scratch.Options{})
	if err != nil {
		return err
	}
	table, err := newTotals(ctx, task, disk)
	if err != nil {
		return err
	}
	defer table.Close()

	err = readCSV(orders, func(id int64, field string) error {
		cents, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return err
		}
		return table.Add(ctx, id, cents)
	})
	if err != nil {
		return err
	}
	var key, value []byte
	return table.Drain(func(id, cents int64) error {
		key = sortkey.AppendInt64(key[:0], id, sortkey.Asc)
		value = appendCents(value[:0], cents)
		return sums.Add(key, value)
	})
}

func appendCents(dst []byte, n int64) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(n)) }
func centsOf(value []byte) int64             { return int64(binary.LittleEndian.Uint64(value)) }
func addCents(_, acc, value []byte) []byte {
	return appendCents(acc[:0], centsOf(acc)+centsOf(value))
}

// readCSV calls row for each line of an id and one more field.
func readCSV(r io.Reader, row func(id int64, field string) error) error {
	lines := csv.NewReader(r)
	lines.FieldsPerRecord, lines.ReuseRecord = 2, true
	for {
		fields, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		id, err := strconv.ParseInt(fields[0], 10, 64)
		if err == nil {
			err = row(id, fields[1])
		}
		if err != nil {
			line, _ := lines.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// writeCSV writes each customer's id, name and sum.
func writeCSV(w io.Writer, rows *join.Iterator) error {
	out := csv.NewWriter(w)
	for rows.Next() {
		id := sortkey.NewDecoder(rows.Key()).Int64(sortkey.Asc)
		name, _ := rows.Left()
		var cents int64
		if sum, ok := rows.Right(); ok {
			cents = centsOf(sum)
		}
		if err := out.Write([]string{fmt.Sprint(id), string(name), fmt.Sprint(cents)}); err != nil {
			return err
		}
	}
	out.Flush()
	return errors.Join(rows.Err(), out.Error())
}
