// Package derive makes a sorter's encoding from a Go type. docs/keys.md specifies the bytes.
//
// Reflection runs once, in [New], and leaves two lists that are interpreted for each record:
//
//   - The columns (column.go) say where the key's fields lie. Package sortkey encodes them.
//   - The program (program.go) has a step for each field of the value: an op and an offset.
//     It is compiled from the type's shape (shape.go), which is where it is decided what is
//     carried, and where what cannot be is refused.
//
// A key field that lies in the record itself, not behind a pointer, is restored from the key,
// and the value has only what a key loses: a time's zone, say. Every value starts with a
// checksum of the description of the keys and the shape (describe.go), so that a record is
// never read as a type that it was not written from.
//
// The interpreters are switches, not trees of closures, because the compiler can then see that
// the record's address is not kept. So the record stays on the stack, and encoding allocates nothing.
package derive
