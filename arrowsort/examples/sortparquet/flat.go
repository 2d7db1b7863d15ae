package main

import (
	"context"
	"io"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"golang.org/x/sync/errgroup"
)

// A flatWriter encodes the columns of a batch side by side. Arrow's own writer uses one
// goroutine, but only it can take nested values apart, so this one is for flat tables.
type flatWriter struct {
	*file.Writer
	props    pqarrow.ArrowWriterProperties
	rowGroup file.BufferedRowGroupWriter
}

// isFlat reports whether a type is one Parquet column, with its nulls in a bitmap.
func isFlat(t arrow.DataType) bool {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return isFlat(extension.StorageType())
	}
	return !arrow.IsNested(t.ID()) && t.ID() != arrow.NULL
}

func newFlatWriter(schema *arrow.Schema, out io.Writer, props *parquet.WriterProperties, arrowProps pqarrow.ArrowWriterProperties) (*flatWriter, error) {
	// An empty file from Arrow's writer has the Parquet schema, and the metadata that
	// restores the Arrow types.
	empty, err := pqarrow.NewFileWriter(schema, io.Discard, props, arrowProps)
	if err != nil {
		return nil, err
	}
	if err := empty.Close(); err != nil {
		return nil, err
	}
	model, err := empty.FileMetadata()
	if err != nil {
		return nil, err
	}
	w, err := file.NewParquetWriterWithError(out, model.Schema.Root(), file.WithWriterProps(props), file.WithWriteMetadata(model.KeyValueMetadata()))
	return &flatWriter{Writer: w, props: arrowProps}, err
}

func (w *flatWriter) NewBufferedRowGroupChecked() (err error) {
	w.rowGroup, err = w.AppendBufferedRowGroupChecked() // This closes the one before.
	return err
}

func (w *flatWriter) RowGroupTotalBytesWritten() int64 { return w.rowGroup.TotalBytesWritten() }

func (w *flatWriter) WriteBuffered(batch arrow.RecordBatch) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, values := range batch.Columns() {
		group.Go(func() error {
			column, err := w.rowGroup.Column(i)
			if err != nil {
				return err
			}
			var levels []int16
			nullable := batch.Schema().Field(i).Nullable
			if nullable {
				levels = definitionLevels(values)
			}
			ctx := pqarrow.NewArrowWriteContext(context.Background(), &w.props)
			return pqarrow.WriteArrowToColumn(ctx, column, values, levels, nil, nullable)
		})
	}
	return group.Wait()
}

// definitionLevels returns Parquet's form of a flat column's nulls: 0 for each null, and 1
// for each value.
func definitionLevels(values arrow.Array) []int16 {
	levels := slices.Repeat([]int16{1}, values.Len())
	if values.NullN() > 0 {
		for i := range levels {
			if values.IsNull(i) {
				levels[i] = 0
			}
		}
	}
	return levels
}
