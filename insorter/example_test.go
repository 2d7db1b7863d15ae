package insorter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tungsort/tungsort/insorter"
	"github.com/tungsort/tungsort/memory"
	"github.com/tungsort/tungsort/pointer"
	"github.com/tungsort/tungsort/sortkey"
)

// Sort records that lie in a page, in a layout of the caller's own: here a byte
// of length and then the key.
func ExampleUnsafeInMemorySorter() {
	ctx := context.Background()
	m, err := memory.NewManager(memory.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("query")
	defer task.Close()
	mem, err := task.NewConsumer(ctx, memory.ConsumerOptions{Name: "words"})
	if err != nil {
		log.Fatal(err)
	}
	defer mem.Close() // This frees the page too.

	p, err := mem.AllocatePage(ctx, 4096)
	if err != nil {
		log.Fatal(err)
	}
	var pages memory.PageTable
	addr, err := pages.Add(p)
	if err != nil {
		log.Fatal(err)
	}
	key := func(record []byte) []byte { return record[1:][:record[0]] }

	words := []string{"watermelon", "fig", "watercress", "watermeal"}
	s := insorter.NewUnsafeInMemorySorter(mem, &pages, key)
	defer s.Free()
	if ok, err := s.Grow(len(words)); !ok {
		log.Fatal("no room for the array: ", err)
	}
	for _, word := range words {
		record := pages.At(addr)
		record[0] = byte(len(word))
		copy(record[1:], word)
		s.Insert(addr, sortkey.PrefixString(word))
		addr += pointer.Address(1 + len(word))
	}
	for _, pair := range s.Sort(insorter.Order{By: insorter.ByKey}) {
		fmt.Printf("%s\n", key(pages.At(pointer.Address(pair.Pointer))))
	}
	// Output:
	// fig
	// watercress
	// watermeal
	// watermelon
}

// Group records by partition. The sorter never follows an address, so here the
// offset is just an index into a slice.
func ExampleShuffleInMemorySorter() {
	m, err := memory.NewManager(memory.Options{Limit: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	task := m.NewTask("map task")
	defer task.Close()
	mem, err := task.NewConsumer(context.Background(), memory.ConsumerOptions{Name: "pointers"})
	if err != nil {
		log.Fatal(err)
	}
	defer mem.Close()

	words := []string{"pear", "fig", "apple", "kiwi", "quince"}
	s := insorter.NewShuffleInMemorySorter(mem)
	defer s.Free()
	if ok, err := s.Grow(len(words)); !ok {
		log.Fatal("no room for the array: ", err)
	}
	for i, word := range words {
		addr, err := pointer.NewAddress(0, int64(i))
		if err != nil {
			log.Fatal(err)
		}
		p, err := pointer.Pack(len(word)%3, addr)
		if err != nil {
			log.Fatal(err)
		}
		s.Insert(p)
	}
	for _, w := range s.Sort() {
		p := pointer.Packed(w)
		fmt.Println(p.Partition(), words[p.Address().Offset()])
	}
	// Output:
	// 0 fig
	// 0 quince
	// 1 pear
	// 1 kiwi
	// 2 apple
}
