package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"golang.org/x/sync/errgroup"
)

// readBytes is the size that a batch of the input aims for.
const readBytes = 2 << 20

func openFile(path string) (*file.Reader, error) {
	props := parquet.NewReaderProperties(memory.DefaultAllocator)
	props.BufferedStreamEnabled = true // Read a page at a time, rather than a row group.
	return file.OpenParquetFile(path, false, file.WithReadProps(props))
}

// readFile returns a file's rows in batches of about readBytes. Arrow's own reader takes a
// fixed number of rows, however large they are.
func readFile(ctx context.Context, input *file.Reader) (array.RecordReader, error) {
	table, err := pqarrow.NewFileReader(input, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	columns, schema, err := table.GetFieldReaders(ctx, count(input.MetaData().Schema.NumColumns()), count(input.NumRowGroups()))
	if err != nil {
		return nil, err
	}
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		defer func() {
			for _, column := range columns {
				column.Release()
			}
		}()
		for i := range input.NumRowGroups() {
			// The metadata gives a row group's size, but only as it is encoded. So the batches
			// start small, and each one's size in memory sets the rows of the next.
			group := input.MetaData().RowGroup(i)
			most := rowsThatFit(group.NumRows(), group.TotalByteSize())
			for rows, left := min(most, 64), group.NumRows(); left > 0; {
				batch, err := readBatch(schema, columns, min(rows, left))
				if err != nil {
					yield(nil, err)
					return
				}
				left -= batch.NumRows()
				rows = min(most, 8*rows, rowsThatFit(batch.NumRows(), plainSize(batch)))
				if !yield(batch, nil) {
					return
				}
			}
		}
	}), nil
}

// rowsThatFit returns how many rows make readBytes, if so many rows have so many bytes.
func rowsThatFit(rows, bytes int64) int64 { return max(readBytes*rows/max(bytes, 1), 1) }

// plainSize returns the bytes of a batch, less those of dictionaries, which do not grow
// with its rows.
func plainSize(batch arrow.RecordBatch) (size int64) {
	var add func(data arrow.ArrayData)
	add = func(data arrow.ArrayData) {
		for _, buffer := range data.Buffers() {
			if buffer != nil {
				size += int64(buffer.Len())
			}
		}
		for _, child := range data.Children() {
			add(child)
		}
	}
	for _, column := range batch.Columns() {
		add(column.Data())
	}
	return size
}

// readBatch reads the next rows of all columns, side by side.
func readBatch(schema *arrow.Schema, columns []*pqarrow.ColumnReader, rows int64) (arrow.RecordBatch, error) {
	arrays := make([]arrow.Array, len(columns))
	defer func() {
		for _, a := range arrays {
			if a != nil {
				a.Release()
			}
		}
	}()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, column := range columns {
		group.Go(func() (err error) {
			if arrays[i], err = readColumn(column, rows); err != nil {
				return fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return array.NewRecordBatch(schema, arrays, rows), nil
}

func readColumn(column *pqarrow.ColumnReader, rows int64) (arrow.Array, error) {
	chunked, err := column.NextBatch(rows)
	if err != nil {
		return nil, err
	}
	defer chunked.Release()
	switch chunks := chunked.Chunks(); {
	case int64(chunked.Len()) != rows:
		return nil, fmt.Errorf("it ends %d rows before its row group does", rows-int64(chunked.Len()))
	case len(chunks) > 1:
		return array.Concatenate(chunks, memory.DefaultAllocator)
	default:
		chunks[0].Retain()
		return chunks[0], nil
	}
}

// count returns the numbers from 0 to n-1.
func count(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
