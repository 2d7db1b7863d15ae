package derive

import (
	"fmt"
	"strings"
)

// These names are part of the stored format.
var kindNames = map[kind]string{
	kindBool: "bool", kindString: "string", kindTime: "time",
	kindInt8: "int8", kindInt16: "int16", kindInt32: "int32", kindInt64: "int64",
	kindUint8: "uint8", kindUint16: "uint16", kindUint32: "uint32", kindUint64: "uint64",
	kindFloat32: "float32", kindFloat64: "float64", kindComplex64: "complex64", kindComplex128: "complex128",
}

// describe spells out all that decides what a record's bytes mean, such as
// "Name:string,-Total:float64;{Name:string,Total:float64,Tags:[]string}". Each record
// carries a checksum of this text, so the text is part of the stored format.
func describe(columns []column, root *shape) string {
	d := describer{starts: map[*shape]int{}}
	for i := range columns {
		if i > 0 {
			d.WriteString(",")
		}
		d.column(&columns[i])
	}
	d.WriteString(";")
	d.shape(root)
	return d.String()
}

type describer struct {
	strings.Builder
	// starts says where the text of a shape began, for the shapes that are not spelled out again:
	// those whose text is still open, which ends recursion, and all structs, which keeps the
	// text short where many of them refer to each other.
	starts map[*shape]int
}

func (d *describer) column(c *column) {
	if c.isDescending() {
		d.WriteString("-")
	}
	d.WriteString(c.path[1:] + ":")
	if len(c.pointers) > 0 {
		d.WriteString("*")
	}
	switch c.kind {
	case kindSlice:
		d.WriteString("[]uint8")
	case kindArray:
		fmt.Fprintf(d, "[%d]uint8", c.size)
	default:
		d.WriteString(kindNames[c.kind])
	}
}

func (d *describer) shape(s *shape) {
	if start, described := d.starts[s]; described {
		fmt.Fprintf(d, "#%d", start)
		return
	}
	d.starts[s] = d.Len()
	if s.kind != kindStruct {
		defer delete(d.starts, s)
	}
	switch s.kind {
	case kindPointer:
		d.WriteString("*")
	case kindSlice:
		d.WriteString("[]")
	case kindArray:
		fmt.Fprintf(d, "[%d]", s.typ.Len())
	case kindMap:
		d.WriteString("map[")
		d.shape(s.key)
		d.WriteString("]")
	case kindStruct:
		d.fields(s.fields)
	case kindMarshaler:
		d.WriteString(s.marshaler.format)
	default:
		d.WriteString(kindNames[s.kind])
	}
	if s.elem != nil {
		d.shape(s.elem)
	}
}

func (d *describer) fields(fields []field) {
	d.WriteString("{")
	for i, f := range fields {
		if i > 0 {
			d.WriteString(",")
		}
		d.WriteString(f.name + ":")
		d.shape(f.shape)
	}
	d.WriteString("}")
}
