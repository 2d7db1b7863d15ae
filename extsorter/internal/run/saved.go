package run

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tungsort/tungsort/codec"
	"github.com/tungsort/tungsort/internal/record"
)

// A saved result is one run between a header and a footer. docs/formats.md specifies it.
const (
	savedMark    = "TUNGSORT"
	savedVersion = 1
)

type savedHeader struct {
	Mark         [8]byte
	Version      uint16
	Order, Codec uint8
	KeyLen, Size uint32 // of a fixed layout
}

type savedFooter struct {
	Records, Bytes, Length                int64
	IndexRecords, IndexBytes, IndexLength int64
	Largest                               int64
}

// Each is followed by its CRC-32C.
const (
	savedHeaderSize = 20 + 4
	savedFooterSize = 56 + 4
)

// A SavedOrder says how a saved result is sorted, as far as a file can.
type SavedOrder uint8

// The parts of a SavedOrder. With none, keys ascend as bytes.
const (
	Descending SavedOrder = 1 << iota
	ByComparator
	WithPrefix
)

func (o SavedOrder) String() string {
	by, direction := "bytes", "ascending"
	if o&WithPrefix != 0 {
		by = "Prefix and Compare"
	} else if o&ByComparator != 0 {
		by = "Compare"
	}
	if o&Descending != 0 {
		direction = "descending"
	}
	return direction + " by " + by
}

func appendChecked[T savedHeader | savedFooter](dst []byte, part T) []byte {
	start := len(dst)
	dst, _ = binary.Append(dst, binary.BigEndian, part) // it has a fixed size
	return binary.BigEndian.AppendUint32(dst, checksum(dst[start:], 0))
}

// readChecked reads a header or a footer, and reports whether it passed its checksum.
func readChecked[T savedHeader | savedFooter](file io.ReaderAt, offset int64, part *T) (bool, error) {
	n := binary.Size(part)
	buf := make([]byte, n+4)
	if read, err := file.ReadAt(buf, offset); read < len(buf) {
		if err == nil || errors.Is(err, io.EOF) {
			err = corrupt("the saved result is cut short")
		}
		return false, err
	}
	_, err := binary.Decode(buf, binary.BigEndian, part)
	return checksum(buf[:n], 0) == binary.BigEndian.Uint32(buf[n:]), err
}

// NewSavedWriter starts a saved result, in buffers that stay the caller's. Its records must
// all have the expected layout, unless that is Mixed.
func NewSavedWriter(f Format, b *Buffers, expected Shape, order SavedOrder, dst io.Writer) (*Writer, error) {
	if expected.Mixed {
		expected = expected.AsEntries()
	}
	f.Compact, f.SegmentSize, f.SegmentRecords = true, 0, 0
	w := NewWriter(&f, expected, 0)
	header := appendChecked(b.frames[:0], savedHeader{
		Mark: [8]byte([]byte(savedMark)), Version: savedVersion, Order: uint8(order), Codec: uint8(f.Codec),
		KeyLen: uint32(expected.Layout.KeyLen), Size: uint32(expected.Layout.Size),
	})
	w.buffers, w.sink, w.pending, w.sampled, w.run.form.packed = b, dst, len(header), true, true
	return w, w.startFrames()
}

// FinishSaved ends a saved result.
func (w *Writer) FinishSaved() error {
	if err := w.finishFrames(); err != nil {
		return err
	}
	r := w.run
	return w.write(len(w.appendFooter(savedFooter{
		r.Records, r.Bytes, r.length, r.index.records, r.index.bytes, r.index.length, int64(r.Largest),
	})))
}

func (w *Writer) appendFooter(footer savedFooter) []byte {
	all := appendChecked(w.buffers.frames[:w.pending], footer)
	w.pending = len(all)
	return all
}

// Written returns the bytes of a saved result that have been written.
func (w *Writer) Written() int64 { return w.written }

// OpenSaved returns the run in a saved result, and its order. It reads the header and
// the footer, and allocates nothing on their word.
func OpenSaved(file *io.SectionReader) (*Run, SavedOrder, error) {
	var header savedHeader
	var footer savedFooter
	whole, err := readChecked(file, 0, &header)
	switch {
	case err != nil:
		return nil, 0, err
	case string(header.Mark[:]) != savedMark:
		return nil, 0, corrupt("it is not a saved result, which starts with %q", savedMark)
	case !whole:
		return nil, 0, corrupt("the header of the saved result is damaged")
	case header.Version != savedVersion:
		return nil, 0, fmt.Errorf("%w: the saved result has version %d, and this tungsort reads only up to version %d",
			errors.ErrUnsupported, header.Version, savedVersion)
	}
	frames := file.Size() - savedHeaderSize - savedFooterSize
	if whole, err = readChecked(file, savedHeaderSize+max(frames, 0), &footer); err != nil {
		return nil, 0, err
	}
	if !whole || footer.Length < 0 || footer.IndexLength < 0 || footer.Length+footer.IndexLength != frames {
		return nil, 0, corrupt("the saved result is cut short, or its footer is damaged")
	}
	order, layout := SavedOrder(header.Order), record.Layout{KeyLen: int(header.KeyLen), Size: int(header.Size)}
	r := &Run{
		Shape: Shape{Layout: layout, Records: footer.Records, Bytes: footer.Bytes}, Largest: int(footer.Largest),
		end: footer.Records, file: file, base: savedHeaderSize, length: footer.Length,
		form:  form{codec: codec.Codec(header.Codec), fixed: layout.Fixed(), packed: true, byKey: order&ByComparator == 0},
		index: indexPlace{records: footer.IndexRecords, bytes: footer.IndexBytes, length: footer.IndexLength},
	}
	// No frame holds more than a segment, so the file's size bounds the rest.
	most := frames / frameHeader * SegmentSize
	within := func(n, most int64) bool { return n >= 0 && n <= most }
	if order > Descending|ByComparator|WithPrefix || order&(ByComparator|WithPrefix) == WithPrefix || r.form.codec > codec.Zstd ||
		layout.KeyLen > layout.Size || layout.Size > record.MaxFixed || layout.Fixed() && !r.form.byKey ||
		!within(r.Bytes, most) || !within(r.Records, r.Bytes) ||
		!within(footer.Largest, min(r.Bytes, record.MaxSize)+record.Header) || (r.Records == 0) != (r.length == 0) ||
		!within(r.index.bytes, most) || !within(r.index.records, r.index.bytes) {
		return nil, 0, corrupt("the header or the footer of the saved result is impossible")
	}
	return r, order, nil
}

// Codec returns the codec of a run in a file.
func (r *Run) Codec() codec.Codec { return r.form.codec }
