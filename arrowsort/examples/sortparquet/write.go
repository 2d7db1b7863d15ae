package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

const (
	// The writer holds a row group in memory. It ends at so many bytes of batches, or at so
	// many of finished pages, which unlike the batches count dictionaries' values.
	rowGroupBytes, compressedBytes = 24 << 20, 6 << 20
	// pageBytes is less than Arrow's default. Its writer clears a page's buffer for each
	// column of each batch.
	pageBytes = 128 << 10
)

// A batchWriter is the part of Arrow's Parquet writer that writeFile needs.
type batchWriter interface {
	NewBufferedRowGroupChecked() error
	WriteBuffered(batch arrow.RecordBatch) error
	RowGroupTotalBytesWritten() int64
	Close() error
}

// writeFile writes under another name first, so that the output is whole or absent.
func writeFile(path string, batches array.RecordReader) (err error) {
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	f, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_, _ = f.Close(), os.Remove(partial)
		}
	}()
	options := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageSize(pageBytes), parquet.WithStoreDecimalAsInteger(true),
	}
	more := batches.Next()
	if more {
		options = append(options, plainColumns(batches.RecordBatch())...)
	}
	w, err := newWriter(batches.Schema(), f, parquet.NewWriterProperties(options...))
	if err != nil {
		return err
	}
	for held := int64(rowGroupBytes); more; more = batches.Next() {
		if held >= rowGroupBytes || w.RowGroupTotalBytesWritten() >= compressedBytes {
			if err := w.NewBufferedRowGroupChecked(); err != nil {
				return err
			}
			held = 0
		}
		if err := w.WriteBuffered(batches.RecordBatch()); err != nil {
			return err
		}
		held += plainSize(batches.RecordBatch())
	}
	if err := errors.Join(batches.Err(), w.Close()); err != nil { // This closes f too.
		return err
	}
	return os.Rename(partial, path)
}

func newWriter(schema *arrow.Schema, out io.Writer, props *parquet.WriterProperties) (batchWriter, error) {
	arrowProps := pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())
	if slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return !isFlat(f.Type) }) {
		return pqarrow.NewFileWriter(schema, out, props, arrowProps)
	}
	return newFlatWriter(schema, out, props, arrowProps)
}

// plainColumns turns Parquet's dictionary encoding off for the columns whose values hardly
// repeat in a sample. There it saves nothing, and takes several times as long as all the rest.
func plainColumns(sample arrow.RecordBatch) (options []parquet.WriterProperty) {
	rows := min(int(sample.NumRows()), 1000)
	for i, column := range sample.Columns() {
		if t := column.DataType(); !isFlat(t) || t.ID() == arrow.DICTIONARY {
			continue
		}
		distinct := map[string]bool{}
		for row := range rows {
			distinct[column.ValueStr(row)] = true
		}
		if len(distinct) > rows/2 {
			options = append(options, parquet.WithDictionaryFor(sample.ColumnName(i), false))
		}
	}
	return options
}
