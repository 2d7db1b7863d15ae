package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"weak"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// An Account is a part of the budget. Any goroutine may call it.
type Account interface {
	// Charge takes bytes from the budget, or says why it cannot.
	Charge(bytes int) error
	Refund(bytes int)
}

// Memory is where a layout keeps dictionaries.
type Memory struct {
	Allocator memory.Allocator
	// Dictionaries pays for those that the output may share, and Unions for what grows
	// with each new dictionary of the input.
	Dictionaries, Unions Account
}

// dictionaries gives numbers to the values of all the dictionaries that one field has in
// the input, so that a row can carry a number in place of a value.
//
// Often all batches have the same dictionary. So the first one is retained, and its
// indexes are the first numbers. If no other turns up, the output shares it as it is.
//
// Parquet has a dictionary for each row group. The values of all but the first go into a
// union, and their IDs there are the numbers that follow. When the input ends, the first
// joins the union, which becomes the dictionary that the output shares.
//
// A value for which the union has no room gets no number, and travels in its rows. Then,
// or if the union is too long for the type's indexes, the output cannot share a dictionary,
// and each batch gets one of the values that it uses. That would lose the order of an
// ordered dictionary, so there it is an error.
type dictionaries struct {
	column   string
	value    *field
	ordered  bool
	maxIndex int
	memory   Memory

	mu           sync.Mutex // guards the rest during the input, after which it is constant
	started      bool       // the first dictionary has come
	first        source     // has no data if the budget could not hold it
	firstLen     int
	firstBytes   int
	union        *union         // nil while every dictionary is the retained one
	translations []*translation // the most recently used is last
	missing      error          // why some values have no number

	output  arrow.ArrayData // the dictionary that the output shares, if there is one
	indexes []uint32        // in output, by number; nil if they are the same
}

// A translation has the numbers of the values of one dictionary.
type translation struct {
	owner      *dictionaries
	dictionary weak.Pointer[array.Data]
	isFirst    bool     // it is the retained dictionary, or a copy
	ids        []uint32 // in the union, by index; nil if there was no room for them
	users      int      // the sources that are bound to it
}

// idleTranslations is how many are kept that no source uses. Many small batches may have
// the same dictionary, or take turns among a few.
const idleTranslations = 4

// number returns the number of the value at an index, and false if it has none.
func (t *translation) number(index int) (int, bool) {
	if t.isFirst {
		return index, true
	}
	if t.ids == nil || t.ids[index] == noID {
		return 0, false
	}
	return t.owner.firstLen + int(t.ids[index]), true
}

// release ends one source's use of the translation.
func (t *translation) release() {
	d := t.owner
	d.mu.Lock()
	defer d.mu.Unlock()
	t.users--
	d.keepIdle(idleTranslations)
}

// keepIdle drops the unused translations, but for the n most recent.
func (d *dictionaries) keepIdle(n int) {
	for i := len(d.translations) - 1; i >= 0; i-- {
		switch t := d.translations[i]; {
		case t.users > 0:
		case n > 0:
			n--
		default:
			d.memory.Unions.Refund(4 * len(t.ids))
			d.translations = slices.Delete(d.translations, i, i+1)
		}
	}
}

// bind points s at its array's dictionary, and at the translation of that.
func (d *dictionaries) bind(s *source) error {
	dictionary, _ := s.data.Dictionary().(*array.Data)
	if dictionary == nil || dictionary.Len() == 0 {
		return nil // Every value is null.
	}
	if err := d.value.bind(&s.children[0], dictionary); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.started {
		d.started = true
		if err := d.retainFirst(dictionary); err != nil {
			return err
		}
	}
	var t *translation
	identity := weak.Make(dictionary)
	if i := slices.IndexFunc(d.translations, func(t *translation) bool { return t.dictionary == identity }); i >= 0 {
		t = d.translations[i]
		d.translations = slices.Delete(d.translations, i, i+1)
	} else {
		t = &translation{owner: d, dictionary: identity, isFirst: d.first.data != nil && sameBytes(d.first.data, dictionary)}
		if !t.isFirst {
			t.ids = d.unite(&s.children[0])
		}
	}
	t.users++
	s.translation, d.translations = t, append(d.translations, t)
	return d.checkOrder(d.missing)
}

// retainFirst retains a dictionary, if the budget can hold it.
func (d *dictionaries) retainFirst(dictionary *array.Data) error {
	size := int(dictionary.SizeInBytes())
	if fits := d.memory.Dictionaries.Charge(size) == nil; !fits {
		return nil
	}
	d.first, d.firstLen, d.firstBytes = d.value.newSource(), dictionary.Len(), size
	// A slice outlasts a Reset of the dictionary by its owner.
	return d.value.bind(&d.first, array.NewSliceData(dictionary, 0, int64(dictionary.Len())))
}

// unite adds a dictionary to the union, and returns its IDs, which are charged. It returns
// nil if there is no room for them.
func (d *dictionaries) unite(dictionary *source) []uint32 {
	if d.union == nil {
		d.union = newUnion(d.value, d.ordered, d.memory.Unions, NewPool(d.memory.Allocator, 0))
	}
	if err := d.memory.Unions.Charge(4 * dictionary.data.Len()); err != nil {
		d.missing = err
		return nil
	}
	ids := make([]uint32, dictionary.data.Len())
	d.union.add(dictionary, ids)
	if d.union.full != nil {
		d.missing = d.union.full
	}
	return ids
}

// checkOrder takes the reason, if there is one, why the output cannot share a dictionary.
// It returns an error if that matters.
func (d *dictionaries) checkOrder(reason error) error {
	if reason == nil || !d.ordered {
		return nil
	}
	return fmt.Errorf("column %q: an ordered dictionary cannot keep its order: %w", d.column, reason)
}

// sameBytes reports whether two arrays of one type are copies of each other. Arrow's
// own comparison would take -0 for 0.
func sameBytes(a, b arrow.ArrayData) bool {
	if a == b {
		return true
	}
	sameBuffer := func(a, b *memory.Buffer) bool {
		return a == b || a != nil && b != nil && bytes.Equal(a.Bytes(), b.Bytes())
	}
	var none *array.Data
	if a == none || b == none {
		return false
	}
	return a.Len() == b.Len() && a.Offset() == b.Offset() && slices.EqualFunc(a.Buffers(), b.Buffers(), sameBuffer) &&
		slices.EqualFunc(a.Children(), b.Children(), sameBytes) && sameBytes(a.Dictionary(), b.Dictionary())
}

// endInput makes the dictionary that the output shares, if there can be one.
func (d *dictionaries) endInput() error {
	d.keepIdle(0)
	switch {
	case d.union == nil:
		d.output = d.first.data
		if d.output != nil {
			d.output.Retain()
		}
	case d.missing == nil:
		d.missing = d.shareUnion()
	}
	return d.checkOrder(d.missing)
}

// shareUnion makes the union the output's dictionary, or returns why it cannot be.
func (d *dictionaries) shareUnion() (err error) {
	var firstIDs []uint32
	if d.first.data != nil {
		firstIDs = d.unite(&d.first)
		defer d.memory.Unions.Refund(4 * len(firstIDs))
	}
	u, count := d.union, d.union.values.len()
	if d.missing != nil {
		return d.missing
	} else if count-1 > d.maxIndex {
		return fmt.Errorf("the batches' dictionaries have %d values, and their indexes allow %d", count, d.maxIndex+1)
	}
	// The array's buffers are at least half full. Finding the order takes less than the
	// union's hash tables do.
	kept, working := 2*u.size+4*(d.firstLen+count), u.values.memory()-cap(u.values.bytes.bytes)+u.pairs.memory()
	if err := d.memory.Dictionaries.Charge(kept + working); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			working += kept
		}
		d.memory.Dictionaries.Refund(working)
	}()

	var order []uint32
	if !d.ordered {
		order = u.arrivalOrder(firstIDs)
	} else if order, err = u.levelOrder(); err != nil {
		return err
	}
	if d.output = u.array(order); d.output == nil {
		return errors.New("the batches' dictionaries are too large for one array of their type")
	}
	d.indexes = make([]uint32, d.firstLen+count)
	byID := d.indexes[d.firstLen:]
	for index, id := range order {
		byID[id] = uint32(index)
	}
	for number, id := range firstIDs {
		d.indexes[number] = byID[id]
	}
	d.releaseInput()
	return nil
}

// releaseInput lets go of the first dictionary and the union.
func (d *dictionaries) releaseInput() {
	if d.first.data != nil {
		d.first.data.Release()
		d.first.unbind()
		d.memory.Dictionaries.Refund(d.firstBytes)
	}
	if d.union != nil {
		d.union.free()
	}
}

// release lets go of all that is held. It is safe to call twice.
func (d *dictionaries) release() {
	d.releaseInput()
	if d.output != nil {
		d.output.Release()
		d.output = nil
	}
}
